"""Loaded by each process that a test starts: logs and refuses what the product must never do."""

import os
import sys

LOOPBACK = ("127.0.0.1", "localhost")


def log(line):
    with open(os.environ["WATCH_LOG"], "a", encoding="utf-8") as file:
        print(line, file=file)


def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        forbidden = arguments[0] not in LOOPBACK
    elif event in ("socket.connect", "socket.sendto"):
        forbidden = isinstance(arguments[1], tuple) and arguments[1][0] not in LOOPBACK
    else:
        forbidden = event in ("open", "os.scandir", "os.listdir") and "canary" in str(arguments[0])
    if forbidden:
        log(f"{event} {arguments}")
        raise PermissionError(event)


sys.addaudithook(watch)
log("watched")
