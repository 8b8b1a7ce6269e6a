"""`flowbrake serve` beside the workers, with the proxy on both sides of it. It must never exit by itself."""

from tests.support.console import Serve


class Console:
    def __init__(self, kafka, to_kafka, from_hosts):
        self._serve = Serve(kafka.folder, *kafka.flags, "--broker", to_kafka.bootstrap)
        self._log = kafka.folder / "serve-before-kills.log"
        self.url = f"http://{from_hosts.route(self._serve.url)}"
        self._restarting = False

    def __enter__(self):
        self._serve.start()
        return self

    def __exit__(self, *_):
        self._serve.kill()

    def token(self, workspace):
        return self._serve.token("host", workspace)

    def require_running(self):
        process = self._serve.process
        if process.poll() is not None and not self._restarting and process is self._serve.process:
            raise RuntimeError(f"serve exited with {process.returncode}:\n{self._serve.output[-3000:]}")

    def kill_and_start(self):
        self.require_running()
        self._restarting = True
        try:
            self._serve.kill()
            with self._log.open("a") as log:
                log.write(self._serve.output)
            self._serve.start()
        finally:
            self._restarting = False
