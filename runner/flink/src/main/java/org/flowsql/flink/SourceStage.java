package org.flowsql.flink;

import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** A stage without inputs. Its worker reads files or Kafka, and keeps their offsets in its head. */
final class SourceStage extends AbstractStreamOperator<Tuple4<Integer, Integer, Long, byte[]>>
        implements OneInputStreamOperator<Ticks.Tick, Tuple4<Integer, Integer, Long, byte[]>> {
    /** How long a worker without rows may keep a checkpoint waiting. */
    private static final int PATIENCE_MILLIS = 25;

    private final Job.Stage stage;
    private final int parallelism;
    private transient StageState state;
    private transient StageTask task;

    SourceStage(Job.Stage stage, int parallelism) {
        this.stage = stage;
        this.parallelism = parallelism;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        state = new StageState(context, KeyGroupRange.EMPTY_KEY_GROUP_RANGE, null);
    }

    @Override
    public void open() throws Exception {
        task = new StageTask(getRuntimeContext(), state, output);
        task.open(stage, parallelism);
    }

    @Override
    public void processElement(StreamRecord<Ticks.Tick> tick) throws Exception {
        tick.getValue().isTaken = true;
        tick.getValue().isDone = task.step(PATIENCE_MILLIS).a() == Frame.DONE;
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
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
