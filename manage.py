#!/usr/bin/env python
from laya_site.cli import manage

if __name__ == "__main__":
    manage()
