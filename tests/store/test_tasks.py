from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import update

from store import tables, tasks


def pass_time(database):
    with database.begin() as connection:
        connection.execute(update(tables.tasks).values(due=0))


def test_a_redelivery_restarts_only_a_failed_task(database):
    task_id = tasks.add(database, "delivery", b"work", "lane")
    assert tasks.add(database, "delivery", b"work", "lane") is None
    task = tasks.claim(database, task_id, "a")
    assert tasks.add(database, "delivery", b"work", "lane") is None
    tasks.finish(database, task, "failed", "Broken.")

    assert tasks.add(database, "delivery", b"work", "lane") == task_id
    task = tasks.claim(database, task_id, "b")
    assert task == tasks.Task("delivery", b"work", "b", attempts=1, outcome=None)
    tasks.finish(database, task, "done", "Fine.")
    assert tasks.add(database, "delivery", b"work", "lane") is None
    assert tasks.ready(database) == []


def test_of_many_workers_one_gets_a_lane(database):
    ids = [tasks.add(database, f"delivery {n}", b"", "lane") for n in range(4)]
    other = tasks.add(database, "other", b"", "other lane")
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda task_id, holder: tasks.claim(database, task_id, holder), ids * 2, "abcdefgh"))
    (winner,) = filter(None, claims)
    assert tasks.ready(database) == [other]
    tasks.finish(database, winner, "done", "Fine.")
    assert len(tasks.ready(database)) == 4


def test_a_task_is_taken_back_when_its_lease_ends_and_its_old_holder_has_no_say(database):
    task_id = tasks.add(database, "delivery", b"", "lane")
    first = tasks.claim(database, task_id, "a")
    pass_time(database)
    assert tasks.renew(database, first)
    assert tasks.ready(database) == []

    pass_time(database)
    assert tasks.ready(database) == [task_id]
    second = tasks.claim(database, task_id, "b")
    assert (second.attempts, second.outcome) == (2, "Its worker died.")
    assert not tasks.renew(database, first)
    tasks.finish(database, first, "done", "Too late.")
    assert tasks.renew(database, second)


def test_a_postponed_task_waits_its_time(database):
    task_id = tasks.add(database, "delivery", b"", "lane")
    tasks.postpone(database, tasks.claim(database, task_id, "a"), 600, "Rate limit.", counts=False)
    assert tasks.ready(database) == []
    assert tasks.claim(database, task_id, "b") is None
    pass_time(database)
    assert tasks.claim(database, task_id, "b").attempts == 1
