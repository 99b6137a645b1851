"""The classes that pretrained detectors know: COCO's 80, under its own ids."""

from howhard.data.tables.spelling import spelling_key

_NAMES = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,"
    "wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,"
    "couch,potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,"
    "sink,refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
COCO_CLASSES = {number: name for number, name in enumerate(_NAMES.split(","), 1) if name}

_VOC_SPELLINGS = {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}


def everyday_key(name: str) -> str:
    """As `spelling_key`, and equal for Pascal VOC's and COCO's names for one class."""
    return _VOC_SPELLINGS.get(key := spelling_key(name), key)


EVERYDAY_KEYS = frozenset(map(everyday_key, COCO_CLASSES.values()))
