"""Serve a study of six trials, take part through WebDriver, and print the completion code."""

import shutil
import sys

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from benchmarks.study_setup import server_process
from howhard.study.database import open_study

_READY = "#trial[data-phase=question]:not([hidden]) #ready:enabled"
_PICTURE = "#trial[data-phase=picture]"


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


def webkit():
    return webdriver.WebKitGTK(
        webdriver.WebKitGTKOptions(), webdriver.WebKitGTKService(shutil.which("WebKitWebDriver"))
    )


def shown(driver, selector):
    def find(_):
        return [element for element in driver.find_elements("css selector", selector) if element.is_displayed()]

    return WebDriverWait(driver, 200, poll_frequency=0.1).until(find, selector)[0]


def press(driver, key):
    webdriver.ActionChains(driver).send_keys(key).perform()


def see_picture(driver):
    """A cross that lasts too long goes back to its question, and this then tries again."""
    while shown(driver, f"{_READY}, {_PICTURE}").get_attribute("id") == "ready":
        press(driver, " ")
    driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def take_part(driver, study):
    shown(driver, "#agree").click()
    shown(driver, "#begin").click()
    for position in range(6):
        if position == 1:
            shown(driver, "#continue").click()
        see_picture(driver)
        [[present]] = study.db.execute("SELECT present FROM trial_details WHERE position = ?", (position,))
        key = "f" if present else "j"
        if position == 2:
            driver.refresh()
            shown(driver, "#begin").click()
        elif position == 5:
            shown(driver, f"[data-key={key}]").click()
        else:
            press(driver, key)
    return shown(driver, "#code").text


if __name__ == "__main__":
    browser, folder = sys.argv[1:]
    start = {"firefox": firefox, "webkit": webkit}[browser]
    with server_process(folder) as (_, url), open_study(folder) as study, start() as driver:
        driver.set_script_timeout(200)
        driver.get(f"{url}?participant={browser}")
        sys.stdout.write(take_part(driver, study))
