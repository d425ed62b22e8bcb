package org.flowsql.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractInput;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorV2;
import org.apache.flink.streaming.api.operators.BoundedMultiInput;
import org.apache.flink.streaming.api.operators.Input;
import org.apache.flink.streaming.api.operators.MultipleInputStreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** A stage after a shuffle, with an input for each exchange. Its worker steps at a watermark, at a timer, or once enough rows have come. */
final class KeyedStage extends AbstractStreamOperatorV2<Tuple4<Integer, Integer, Long, byte[]>>
        implements MultipleInputStreamOperator<Tuple4<Integer, Integer, Long, byte[]>>, BoundedMultiInput {
    private static final int STEP_BYTES = 8 << 20;
    private static final long ROW_DELAY_MILLIS = 50;

    private final Job.Stage stage;
    private final int parallelism;
    private StageState state;
    private StageTask task;
    private long waitingBytes;
    private long wakesAt = Long.MAX_VALUE;

    private KeyedStage(StreamOperatorParameters<Tuple4<Integer, Integer, Long, byte[]>> parameters, Job.Stage stage, int parallelism) {
        super(parameters, stage.inputs().length);
        this.stage = stage;
        this.parallelism = parallelism;
    }

    static final class Factory extends AbstractStreamOperatorFactory<Tuple4<Integer, Integer, Long, byte[]>> {
        private final Job.Stage stage;
        private final int parallelism;

        Factory(Job.Stage stage, int parallelism) {
            this.stage = stage;
            this.parallelism = parallelism;
        }

        @Override
        @SuppressWarnings("unchecked")
        public <T extends StreamOperator<Tuple4<Integer, Integer, Long, byte[]>>> T createStreamOperator(
                StreamOperatorParameters<Tuple4<Integer, Integer, Long, byte[]>> parameters) {
            return (T) new KeyedStage(parameters, stage, parallelism);
        }

        @Override
        @SuppressWarnings("rawtypes")
        public Class<? extends StreamOperator> getStreamOperatorClass(ClassLoader loader) {
            return KeyedStage.class;
        }
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        var info = getRuntimeContext().getTaskInfo();
        KeyGroupRange groups = KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(
                Frame.KEY_GROUPS, info.getNumberOfParallelSubtasks(), info.getIndexOfThisSubtask());
        state = new StageState(context, groups, this::setCurrentKey);
    }

    @Override
    public void open() throws Exception {
        task = new StageTask(getRuntimeContext(), state, output);
        task.open(stage, parallelism);
        wakeAt(0);
    }

    @Override
    @SuppressWarnings({"rawtypes", "unchecked"})
    public List<Input> getInputs() {
        var inputs = new ArrayList<Input>();
        for (int exchange : stage.inputs()) {
            inputs.add(new AbstractInput<Tuple4<Integer, Integer, Long, byte[]>, Tuple4<Integer, Integer, Long, byte[]>>(
                    this, inputs.size() + 1) {
                @Override
                public void processElement(StreamRecord<Tuple4<Integer, Integer, Long, byte[]>> rows) throws Exception {
                    take(exchange, rows.getValue().f3);
                }

                @Override
                public void processWatermark(Watermark watermark) throws Exception {
                    advance(exchange, watermark.getTimestamp());
                }
            });
        }
        return inputs;
    }

    @Override
    public void endInput(int input) throws Exception {
        advance(stage.inputs()[input - 1], Frame.ENDED);
    }

    private void take(int exchange, byte[] rows) throws Exception {
        task.send(Frame.of(Frame.ROWS, exchange, rows));
        if (waitingBytes == 0) {
            wakeAt(getProcessingTimeService().getCurrentProcessingTime() + ROW_DELAY_MILLIS);
        }
        waitingBytes += rows.length;
        if (waitingBytes >= STEP_BYTES) {
            drain();
        }
    }

    private void advance(int exchange, long level) throws Exception {
        task.send(Frame.of(Frame.LEVEL, exchange, level));
        drain();
    }

    private Frame drain() throws Exception {
        waitingBytes = 0;
        Frame ok;
        do {
            ok = task.step(0);
        } while (ok.a() == Frame.WORKING);
        if (ok.value() != Frame.NO_TIMER) {
            wakeAt(Math.floorDiv(ok.value(), 1000) + 1);
        }
        return ok;
    }

    private void wakeAt(long millis) {
        if (millis < wakesAt) {
            wakesAt = millis;
            getProcessingTimeService().registerTimer(millis, time -> {
                if (time == wakesAt) {
                    wakesAt = Long.MAX_VALUE;
                    drain();
                }
            });
        }
    }

    /** Rows may go on changing with the clock after the inputs have ended, and Flink then fires no timer. */
    @Override
    public void finish() throws Exception {
        for (Frame ok = drain(); ok.a() != Frame.DONE && ok.value() != Frame.NO_TIMER; ok = drain()) {
            Thread.sleep(Math.max(Math.floorDiv(ok.value(), 1000) + 1 - System.currentTimeMillis(), 0));
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
        drain();
        task.checkpoint(checkpoint);
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
        super.notifyCheckpointComplete(checkpoint);
        task.commit(checkpoint);
    }

    @Override
    public void close() throws Exception {
        if (task != null) {
            task.close();
        }
        super.close();
    }
}
