"""The editor's page, as a person uses it."""

from urllib.parse import urlencode

from playwright.sync_api import expect


class Editor:
    def __init__(self, tab, url, **address):
        self.tab = tab
        self.outcome = tab.locator("#outcome")
        self.source = tab.get_by_role("textbox", name="YAML")
        tab.goto(f"{url}/edit?{urlencode(address)}")

    @property
    def text(self):
        return self.tab.locator("[name=text]").input_value()

    def write(self, text):
        expect(self.source).to_be_visible()
        self.source.press("ControlOrMeta+a")
        self.tab.keyboard.insert_text(text)
        assert self.text == text

    def change(self, old, new):
        assert old in self.text
        self.write(self.text.replace(old, new))

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        expect(self.tab.locator("form[inert]")).to_have_count(0)

    def try_on(self, event):
        self.tab.get_by_label("The event to try it on").fill(event)
        self.press("Try it")
