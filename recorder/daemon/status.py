"""The state of each server instance, for `status`."""

from recorder.servers.pool import Pool
from replay.model.events import Json


def instance_rows(pool: Pool) -> list[Json]:
    return [
        {
            "name": instance.spec.name,
            "state": instance.state,
            "root": instance.root,
            "command": list(
                (
                    instance.server.client.launch if instance.server else instance.spec.launches[0]
                ).command
            ),
            "pid": instance.running.client.process.pid if instance.running else None,
            "last_failure": instance.last_failure,
        }
        for instance in pool
    ]
