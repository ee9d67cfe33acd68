from kombu import Connection

from leveling.broker.celery import app


def test_a_worker_reconnects_while_the_broker_still_holds_its_old_connection(broker):
    with Connection(broker.url()) as old, Connection(broker.url()) as new:
        consumers = [
            app.control.mailbox(each).Node("normal@host", channel=each.channel()).listen()
            for each in (old, new)
        ]
        assert all(consumer.consuming_from(consumer.queues[0]) for consumer in consumers)
