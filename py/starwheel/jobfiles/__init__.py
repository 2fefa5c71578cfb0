"""Jobs in files: JSON and CSV tables in, JSON and spreadsheet-safe CSV out."""

from starwheel.jobfiles.backup import MAX_FILE_BYTES, write_backup
from starwheel.jobfiles.export import csv_lines
from starwheel.jobfiles.problems import BadJobFile, Problem
from starwheel.jobfiles.reader import read_jobs

__all__ = ["MAX_FILE_BYTES", "BadJobFile", "Problem", "csv_lines", "read_jobs", "write_backup"]
