import itertools
import threading
from contextlib import closing

import pytest

from adads_ros.bags.overlap import read_ahead, write_behind


def test_reading_goes_on_while_an_item_is_in_use_but_not_far():
    produced, third = [], threading.Event()

    def items():
        for number in itertools.count():
            produced.append(number)
            if number == 2:
                third.set()
            yield number

    with closing(read_ahead(items())) as ahead:
        assert next(ahead) == 0
        assert third.wait(30)
    assert produced == [0, 1, 2]


def test_writing_goes_on_behind_and_is_complete_at_the_end():
    written, released = [], threading.Event()
    with write_behind() as later:
        later(lambda: written.append(released.wait(30)))
        later(written.append, "second")
        assert written == []
        released.set()
    assert written == [True, "second"]


def test_the_last_writes_error_is_not_lost():
    with pytest.raises(ZeroDivisionError), write_behind() as later:
        later(lambda: 1 / 0)
