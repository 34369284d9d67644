def seconds(x):
    return 0


def duration(x):
    return ""
