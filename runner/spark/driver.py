"""Runs the batch jobs that `flowsql submit` sends over a socket. docs/worker-protocol.md has the frames.

A stage is a mapInArrow over rows that each hold a frame of FlowSQL's rows. Spark shuffles them, and runs a lost task again.
"""

from __future__ import annotations

import base64
import json
import queue
import re
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple, TypedDict

import pyarrow as pa
from pyspark import SparkFiles, StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

HEADER = ">ciiqI"
OPEN, STEP, ROWS, LEVEL, NOTICE, OK, FAILURE, JOB, STATUS = b"O", b"T", b"R", b"L", b"N", b"K", b"F", b"J", b"S"
WORKING = 0
ENDED = 2**63 - 1
STEP_BYTES = 8 << 20
CAUSE = "flowsql-cause:"

# Besides those of the plan, an exchange is that of the result, of a row that only starts a worker, or of a worker's report.
RESULT, START, REPORT = 0, -1, -2
COLUMNS = "exchange int, worker int, payload binary"


class Stage(TypedDict):
    single: bool
    inputs: list[int]
    outputs: list[int]
    fragment: str


class Frame(NamedTuple):
    kind: bytes
    a: int = 0
    b: int = 0
    value: int = 0
    payload: bytes = b""

    def encode(self) -> bytes:
        return struct.pack(HEADER, self.kind, self.a, self.b, self.value, len(self.payload)) + self.payload


def read_frame(source: IO[bytes]) -> Frame:
    size = struct.calcsize(HEADER)
    header = source.read(size)
    if len(header) == size:
        kind, a, b, value, length = struct.unpack(HEADER, header)
        if len(payload := source.read(length)) == length:
            return Frame(kind, a, b, value, payload)
    raise EOFError("a FlowSQL process has ended")


@dataclass
class Worker:
    """A `flowsql worker` process."""

    requests: IO[bytes]
    answers: IO[bytes]
    results: int = 0

    def call(self, request: Frame) -> Iterator[Frame]:
        """Yields the answers, and repeats a step until the worker is idle."""
        while True:
            self.requests.write(request.encode())
            self.requests.flush()
            while (answer := read_frame(self.answers)).kind != OK:
                if answer.kind == FAILURE:
                    raise RuntimeError(CAUSE + base64.b64encode(answer.payload).decode())
                yield answer
            self.results += answer.b
            if request.kind != STEP or answer.a != WORKING:
                return

    def run(self, inputs: list[int], rows: Iterable[tuple[int, int, bytes]]) -> Iterator[Frame]:
        """Takes rows in the order of their exchanges, so that a join has its index before its other side."""
        unended, waiting = list(inputs), 0
        for exchange, _, payload in rows:
            while unended and unended[0] < exchange:
                yield from self.end(unended.pop(0))
            if exchange != START:
                self.requests.write(Frame(ROWS, exchange, payload=payload).encode())
                waiting += len(payload)
            if waiting >= STEP_BYTES:
                waiting = 0
                yield from self.call(Frame(STEP))
        for exchange in unended:
            yield from self.end(exchange)
        yield from self.call(Frame(STEP))

    def end(self, exchange: int) -> Iterator[Frame]:
        self.requests.write(Frame(LEVEL, exchange, value=ENDED).encode())
        return self.call(Frame(STEP))


def row(exchange: int, worker: int, payload: bytes) -> pa.RecordBatch:
    columns = [pa.array([exchange], pa.int32()), pa.array([worker], pa.int32()), pa.array([payload], pa.binary())]
    return pa.record_batch(columns, ["exchange", "worker", "payload"])


def run_partition(binary: str, stage: Stage, parallelism: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs each worker that Spark has hashed to one partition."""
    rows = (values for batch in batches for values in zip(*(column.to_pylist() for column in batch.columns)))
    for number, own in groupby(rows, key=lambda values: values[1]):
        with subprocess.Popen([SparkFiles.get(binary), "worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdin and process.stdout
            worker = Worker(process.stdin, process.stdout)
            list(worker.call(Frame(OPEN, number, parallelism, payload=base64.b64decode(stage["fragment"]))))
            for frame in worker.run(stage["inputs"], own):
                if frame.kind == ROWS:
                    yield row(frame.a, frame.b, frame.payload)
                elif frame.kind == NOTICE:
                    yield row(REPORT, 0, frame.encode())
            yield row(REPORT, 0, Frame(OK, value=worker.results).encode())


def lay_out(spark: SparkSession, stages: list[Stage], binary: str, parallelism: int, cached: list[DataFrame]) -> DataFrame:
    """Returns the rows of the result, and then every worker's reports."""
    sent: dict[int, DataFrame] = {}
    reports: list[DataFrame] = []
    for stage in stages:
        workers = 1 if stage["single"] else parallelism
        taken = spark.range(0, workers, 1, workers).select(
            sql.lit(START).alias("exchange"), sql.col("id").cast("int").alias("worker"), sql.lit(b"").alias("payload")
        )
        for exchange in stage["inputs"]:
            taken = taken.union(sent[exchange])
        if stage["inputs"]:
            # With partitions to spare, two workers seldom share one.
            taken = taken.repartition(4 * workers - 3, "worker").sortWithinPartitions("worker", "exchange")
        given = taken.mapInArrow(partial(run_partition, binary, stage, parallelism), COLUMNS)
        cached.append(given.persist(StorageLevel.DISK_ONLY))
        sent |= {exchange: given.where(given.exchange == exchange) for exchange in stage["outputs"]}
        reports.append(given.where(given.exchange == REPORT))
    for report in reports:
        sent[RESULT] = sent[RESULT].union(report)
    return sent[RESULT]


class Driver:
    def __init__(self, address: str) -> None:
        self.requests, self.answers = connect(address, "rb"), connect(address, "wb")
        self.spark = SparkSession.builder.getOrCreate()
        self.jobs: queue.Queue[Frame | None] = queue.Queue()
        self.is_stopped = False

    def listen(self) -> None:
        try:
            while True:
                if (request := read_frame(self.requests)).kind == JOB:
                    self.is_stopped = False
                    self.jobs.put(request)
                else:
                    self.stop_job()
        except EOFError:
            self.stop_job()
            self.jobs.put(None)

    def stop_job(self) -> None:
        self.is_stopped = True
        self.spark.sparkContext.cancelAllJobs()

    def send(self, frame: Frame) -> None:
        self.answers.write(frame.encode())
        self.answers.flush()

    def serve(self) -> None:
        threading.Thread(target=self.listen, daemon=True).start()
        while request := self.jobs.get():
            cached: list[DataFrame] = []
            try:
                outcome = self.run(request, cached)
            except Exception as failure:  # noqa: BLE001 Whatever Spark raises is the job's error.
                outcome = Frame(OK, 1) if self.is_stopped else Frame(FAILURE, payload=cause_in(str(failure)))
            for frame in cached:
                frame.unpersist()
            self.send(outcome)
        self.spark.stop()

    def run(self, request: Frame, cached: list[DataFrame]) -> Frame:
        job, started = json.loads(request.payload), time.monotonic()
        self.spark.sparkContext.addFile(Path(job["binary"]).as_uri())
        (query,) = job["queries"]
        result = lay_out(self.spark, query["stages"], Path(job["binary"]).name, job["parallelism"], cached)
        self.send(Frame(STATUS, payload=f"Spark application {self.spark.sparkContext.applicationId} is running".encode()))
        # Reading takes one partition at a time, so all are computed before that.
        cached.append(result := result.coalesce(1).persist(StorageLevel.DISK_ONLY))
        for stage in cached:
            stage.count()
        totals: Counter[tuple[bytes, int]] = Counter()
        notices: dict[int, Frame] = {}
        for exchange, _, payload in result.toLocalIterator():
            if self.is_stopped:
                return Frame(OK, 1)
            if exchange == RESULT:
                self.send(Frame(ROWS, payload=bytes(payload)))
                continue
            report = read_frame(BytesIO(payload))
            totals[report.kind, report.a] += report.value
            if report.kind == NOTICE:
                notices[report.a] = report._replace(value=totals[NOTICE, report.a])
        for notice in notices.values():
            self.send(notice)
        return Frame(OK, 0, round((time.monotonic() - started) * 1000), totals[OK, 0])


def connect(address: str, mode: str) -> IO[bytes]:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    return open(connection.detach(), mode)  # It lasts as long as the process.


def cause_in(trace: str) -> bytes:
    """Returns the worker's error that a stack trace has, or else one of its own."""
    if encoded := re.search(CAUSE + r"([\w+/=]+)", trace):
        return base64.b64decode(encoded[1])
    lines = [line.strip() for line in trace.splitlines() if line.strip() and not line.lstrip().startswith("at ")]
    return json.dumps({"Code": "58000", "Message": "Spark: " + lines[0], "Detail": "\n".join(lines[1:][-10:])}).encode()


if __name__ == "__main__":
    Driver(sys.argv[1]).serve()
