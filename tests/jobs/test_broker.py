from concurrent.futures import ThreadPoolExecutor

from kombu import Connection

from jobs.broker import DirectoryTransport


def open_queue(directory):
    options = {"directory": str(directory), "polling_interval": 0}
    return Connection(transport=DirectoryTransport, transport_options=options).SimpleQueue("work")


def test_empty_files_left_by_crash_do_not_block_queue(tmp_path):
    for name in ("work.exchange", "0_first.work.msg"):
        (tmp_path / name).touch()
    open_queue(tmp_path).put("payload")
    assert open_queue(tmp_path).get(timeout=10).payload == "payload"


def test_concurrent_reader_receives_every_message_in_order(tmp_path):
    writer = open_queue(tmp_path)
    reader = open_queue(tmp_path)
    with ThreadPoolExecutor() as executor:
        executor.submit(lambda: [writer.put(number) for number in range(300)])
        assert [reader.get(timeout=10).payload for _ in range(300)] == list(range(300))


def test_clear_deletes_pending_messages(tmp_path):
    queue = open_queue(tmp_path)
    queue.put("payload")
    assert queue.qsize() == 1
    assert queue.clear() == 1
    assert list(tmp_path.iterdir()) == []
