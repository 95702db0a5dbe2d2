"""Every chapter by its key. SECTION_KEYS is the one list of them, and sections/KEY.py declares each."""

from dataclasses import replace
from importlib import import_module

from calib_core.analyses.summary import SummaryOptions
from calib_core.sections.chapter import Chapter
from calib_core.settings import SECTION_KEYS

CHAPTERS: dict[str, Chapter] = {key: import_module(f"calib_core.sections.{key}").CHAPTER for key in SECTION_KEYS}
FIRST_LOOK = replace(CHAPTERS["summary"], options=SummaryOptions.first_look)
