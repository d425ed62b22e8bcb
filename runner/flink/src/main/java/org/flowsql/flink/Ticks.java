package org.flowsql.flink;

import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Drives a stage that reads the sources itself, a step for each tick. The operator is chained to it, and answers in the
 * tick. All its workers end together, since Flink takes no checkpoint of an operator with union state that has half ended.
 */
final class Ticks implements Source<Ticks.Tick, SourceSplit, Integer> {
    static final class Tick implements Serializable {
        boolean isTaken;
        boolean isDone;
    }

    private record Done() implements SourceEvent {}

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<Tick, SourceSplit> createReader(SourceReaderContext context) {
        return new Reader(context);
    }

    @Override
    public SplitEnumerator<SourceSplit, Integer> createEnumerator(SplitEnumeratorContext<SourceSplit> context) {
        return new Enumerator(context);
    }

    @Override
    public SplitEnumerator<SourceSplit, Integer> restoreEnumerator(SplitEnumeratorContext<SourceSplit> context, Integer nothing) {
        return new Enumerator(context);
    }

    @Override
    public SimpleVersionedSerializer<SourceSplit> getSplitSerializer() {
        return new Stateless<>(null);
    }

    @Override
    public SimpleVersionedSerializer<Integer> getEnumeratorCheckpointSerializer() {
        return new Stateless<>(0);
    }

    private record Stateless<T>(T value) implements SimpleVersionedSerializer<T> {
        @Override
        public int getVersion() {
            return 1;
        }

        @Override
        public byte[] serialize(T nothing) {
            return Frame.EMPTY;
        }

        @Override
        public T deserialize(int version, byte[] nothing) {
            return value;
        }
    }

    private static final class Reader implements SourceReader<Tick, SourceSplit> {
        private final SourceReaderContext context;
        private final Tick tick = new Tick();
        private final CompletableFuture<Void> allDone = new CompletableFuture<>();

        Reader(SourceReaderContext context) {
            this.context = context;
        }

        @Override
        public InputStatus pollNext(ReaderOutput<Tick> output) {
            if (tick.isDone) {
                return allDone.isDone() ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
            }
            output.collect(tick);
            if (!tick.isTaken) {
                throw new IllegalStateException("FlowSQL needs operator chaining and pipeline.object-reuse");
            }
            if (tick.isDone) {
                context.sendSourceEventToCoordinator(new Done());
            }
            return InputStatus.MORE_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return tick.isDone ? allDone : CompletableFuture.completedFuture(null);
        }

        @Override
        public void notifyNoMoreSplits() {
            allDone.complete(null);
        }

        @Override
        public List<SourceSplit> snapshotState(long checkpoint) {
            return List.of();
        }

        @Override
        public void start() {}

        @Override
        public void addSplits(List<SourceSplit> none) {}

        @Override
        public void close() {}
    }

    /** Waits for every worker. Each tells it again after a restart. */
    private static final class Enumerator implements SplitEnumerator<SourceSplit, Integer> {
        private final SplitEnumeratorContext<SourceSplit> context;
        private final Set<Integer> done = new HashSet<>();

        Enumerator(SplitEnumeratorContext<SourceSplit> context) {
            this.context = context;
        }

        @Override
        public void handleSourceEvent(int worker, SourceEvent event) {
            if (done.add(worker) && done.size() == context.currentParallelism()) {
                done.forEach(context::signalNoMoreSplits);
            }
        }

        @Override
        public void addSplitsBack(List<SourceSplit> none, int failed) {
            done.remove(failed);
        }

        @Override
        public Integer snapshotState(long checkpoint) {
            return 0;
        }

        @Override
        public void start() {}

        @Override
        public void handleSplitRequest(int worker, String host) {}

        @Override
        public void addReader(int worker) {}

        @Override
        public void close() {}
    }
}
