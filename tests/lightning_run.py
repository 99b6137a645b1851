"""Train under Lightning, and save what each rank saw: lightning_run.py FOLDER RANKS."""

import json
import sys
from pathlib import Path

import lightning
import torch
from torch.utils.data import DataLoader

from howhard import CurriculumSampler


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen, self.validated = {}, []

    def training_step(self, batch):
        self.seen.setdefault(self.current_epoch, []).extend(batch.tolist())
        return self.weight * batch.float().mean()

    def validation_step(self, batch):
        self.validated.append(self.current_epoch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def make_loader(**settings):
    return DataLoader(range(48), batch_size=4, sampler=CurriculumSampler(range(48), start=0.5, **settings))


class LateLoader(lightning.LightningDataModule):
    """Its sampler is made once the process group has started."""

    def train_dataloader(self):
        return make_loader()


def fit(name, loader, epochs=3, checkpoint=None):
    model = Recorder()
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    trainer = lightning.Trainer(accelerator="cpu", devices=ranks, max_epochs=epochs, num_sanity_val_steps=0, **quiet)
    checks = {"val_dataloaders": DataLoader(range(2), batch_size=2)} if isinstance(loader, DataLoader) else {}
    trainer.fit(model, loader, **checks, ckpt_path=checkpoint)
    trainer.save_checkpoint(folder / f"{name}.ckpt")
    record = {"seen": list(model.seen.values()), "validated": model.validated}
    (folder / f"{name}-{trainer.global_rank}.json").write_text(json.dumps(record))


if __name__ == "__main__":
    folder, ranks = Path(sys.argv[1]), int(sys.argv[2])
    fit("early", make_loader())
    fit("late", LateLoader())
    fit("growing", make_loader(full_epochs=False, shuffle=False))
    fit("stopped", make_loader(full_epochs=False), epochs=2)
    fit("resumed", make_loader(full_epochs=False), checkpoint=folder / "stopped.ckpt")
