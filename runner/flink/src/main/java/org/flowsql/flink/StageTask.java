package org.flowsql.flink;

import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.accumulators.SimpleAccumulator;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** One worker of a stage, as either kind of operator runs it. */
final class StageTask {
    static final String BINARY = "flowsql";
    /** The names of accumulators. A notice's are followed by its reason. */
    static final String RESULTS = "results", NOTICE_ROWS = "notice-rows:", NOTICE = "notice:";

    private final RuntimeContext runtime;
    private final StageState state;
    private final Output<StreamRecord<Tuple4<Integer, Integer, Long, byte[]>>> output;
    private final Worker worker;
    private final LongCounter results;

    StageTask(RuntimeContext runtime, StageState state, Output<StreamRecord<Tuple4<Integer, Integer, Long, byte[]>>> output)
            throws Exception {
        this.runtime = runtime;
        this.state = state;
        this.output = output;
        this.results = runtime.getLongCounter(RESULTS);
        this.worker = new Worker(runtime.getDistributedCache().getFile(BINARY));
    }

    void open(Job.Stage stage, int parallelism) throws Exception {
        if (runtime.getTaskInfo().getNumberOfParallelSubtasks() != stage.workers(parallelism)) {
            throw new SuppressRestartsException(new IllegalStateException(
                    "Flink has changed the job's parallelism. Stop it, and submit it from the savepoint with --parallelism."));
        }
        state.restoreTo(worker);
        call(new Frame(Frame.OPEN, runtime.getTaskInfo().getIndexOfThisSubtask(), parallelism, now(), stage.fragment()));
    }

    private static long now() {
        return System.currentTimeMillis() * 1000;
    }

    void send(Frame frame) throws Exception {
        worker.send(frame);
    }

    /** Returns the worker's state and its next timer. */
    Frame step(int patienceMillis) throws Exception {
        return call(Frame.of(Frame.STEP, patienceMillis, now()));
    }

    /** Comes before the barrier, since the worker may first give rows. */
    void checkpoint(long id) throws Exception {
        call(Frame.of(Frame.CHECKPOINT, 0, id));
    }

    void commit(long id) throws Exception {
        call(Frame.of(Frame.COMMIT, 0, id));
    }

    private Frame call(Frame request) throws Exception {
        Frame ok = worker.call(request, answer -> {
            switch (answer.kind()) {
                case Frame.ROWS, Frame.LEVEL ->
                    output.collect(new StreamRecord<>(Tuple4.of(answer.a(), answer.b(), answer.value(), answer.payload())));
                case Frame.NOTICE -> note(answer);
                default -> state.save(answer);
            }
        });
        results.add(ok.b());
        return ok;
    }

    private void note(Frame notice) {
        runtime.getLongCounter(NOTICE_ROWS + notice.a()).add(notice.value());
        if (runtime.getAccumulator(NOTICE + notice.a()) == null) {
            runtime.addAccumulator(NOTICE + notice.a(), new Latest());
        }
        runtime.getAccumulator(NOTICE + notice.a()).add(notice.payload());
    }

    void close() {
        worker.close();
    }

    private static final class Latest implements SimpleAccumulator<byte[]> {
        private volatile byte[] value = Frame.EMPTY;

        @Override
        public void add(byte[] next) {
            value = next;
        }

        @Override
        public byte[] getLocalValue() {
            return value;
        }

        @Override
        public void resetLocal() {
            value = Frame.EMPTY;
        }

        @Override
        public void merge(Accumulator<byte[], byte[]> other) {
            value = other.getLocalValue();
        }

        @Override
        public Latest clone() {
            var copy = new Latest();
            copy.value = value;
            return copy;
        }
    }
}
