"""Talks to the worker's session as the page does, and reads the HTML that it answers with."""

import json

from bs4 import BeautifulSoup

from app.worker.session import Session


class Page:
    def __init__(self):
        self.messages, self.written, self.fields = [], [], {}
        self.choices, self.rerun = {"settings": {}, "names": {}}, False
        self.session = Session(self)

    def send(self, message):
        self.messages.append(message)

    def write(self, content):
        self.written.append(content)

    def deliver(self, name):
        pass

    def give(self, role, content, name="data.csv"):
        content = content.encode() if isinstance(content, str) else content
        self.session.put(role, name, len(content), lambda: content)

    def ask(self, kind, edits=(), **details):
        self.messages.clear()
        request = {"kind": kind, "id": 1, "edits": edits, "rerun": self.rerun, **self.choices, **details}
        self.session.receive(json.dumps(request))
        while self.session.step():
            pass
        answers = {message["kind"]: message for message in self.messages}
        assert "fault in the calculator" not in answers.get("error", {}).get("html", "")
        return answers

    def do(self, *edits, tab="data", **place):
        answers = self.ask("analyse", edits, tab=tab, place=place)
        self.choices = json.loads(answers["fields"]["choices"])
        self.fields |= json.loads(answers["fields"]["fields"])
        self.view = answers.get("view", {})
        self.problem = parsed(answers["error"]["html"] if "error" in answers else self.view["problem"])
        self.panel = parsed(self.view.get("panel", ""))
        return self

    def load(self, content, name="data.csv", **details):
        self.give("data", content, name)
        return self.do({"kind": "new_data"}, **details)

    def press(self, label):
        [button] = [found for part in (self.problem, self.panel) for found in part("button") if found.text == label]
        if button.has_attr("data-place"):
            return self.do(**json.loads(button["data-place"]))
        return self.do(setting(**json.loads(button["data-fix"])))

    def report(self):
        self.written.clear()
        self.ask("export", format="json")
        return json.loads("".join(part if isinstance(part, str) else part.decode() for part in self.written))

    @property
    def roles(self):
        return {box["data-column"]: box.find(selected=True)["value"] for box in self.panel("select")}

    @property
    def rows(self):
        return [[cell.text for cell in row(["th", "td"])] for row in self.panel.select("tbody tr")]

    @property
    def models(self):
        return list(dict.fromkeys(row["model"] for row in self.report()["estimates"]))


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def setting(**changes):
    return {"kind": "settings", "settings": changes}


def role(column, key):
    return {"kind": "role", "column": column, "value": key}


def name(column, text):
    return {"kind": "name", "column": column, "value": text}


def table(header, row, count=60):
    return "\n".join([header, *(",".join(map(str, row(k))) for k in range(count))]) + "\n"


def risk(k, step=37):
    return (k * step % 97 + 1) / 100
