"""Every use of aiokafka's private and undocumented parts, behind typed names. It imports nothing else of ours.

`make lint` refuses those parts anywhere else. Before raising aiokafka's pin, run `tests/streams/kafka/wire`.

    admin.py     describing and creating topics
    batches.py   filling and parsing record batches with the compiled code
    clients.py   what a producer or consumer can do and doesn't offer
    epochs.py    a new epoch for a producer whose request to commit may still be on its way
    fixes.py     two patches, for every client in the process
    probe.py     one connection to one broker, with its real error
    requests.py  single fetches and look-ups of offsets
    shapes.py    the partitions and the id of a topic
"""
