package org.flowsql.flink;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.MultipleConnectedStreams;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.transformations.KeyedMultipleInputTransformation;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Lays a query's stages out as operators. A record is an exchange, a worker, a level and some rows; without rows it is the level. */
final class Layout {
    private static final TypeInformation<Tuple4<Integer, Integer, Long, byte[]>> RECORDS =
            Types.TUPLE(Types.INT, Types.INT, Types.LONG, Types.PRIMITIVE_ARRAY(Types.BYTE));

    private Layout() {}

    /** Returns the stream of the result. */
    static DataStream<Tuple4<Integer, Integer, Long, byte[]>> add(StreamExecutionEnvironment env, Job.Query query, int parallelism) {
        Map<Integer, DataStream<Tuple4<Integer, Integer, Long, byte[]>>> exchanges = new HashMap<>();
        for (int i = 0; i < query.stages().length; i++) {
            Job.Stage stage = query.stages()[i];
            String name = query.name() + " stage " + i;
            int workers = stage.workers(parallelism);
            DataStream<Tuple4<Integer, Integer, Long, byte[]>> sent;
            if (stage.inputs().length == 0) {
                sent = env.fromSource(new Ticks(), WatermarkStrategy.noWatermarks(), "ticks", TypeInformation.of(Ticks.Tick.class))
                        .setParallelism(workers).uid(name + " ticks")
                        .transform(name, RECORDS, new SourceStage(stage, parallelism)).setParallelism(workers).uid(name);
            } else {
                var factory = new KeyedStage.Factory(stage, parallelism);
                var keyed = new KeyedMultipleInputTransformation<>(name, factory, RECORDS, workers, Types.INT);
                KeySelector<Tuple4<Integer, Integer, Long, byte[]>, Integer> byWorker = record -> StageState.keyOf(record.f1, workers);
                for (int exchange : stage.inputs()) {
                    keyed.addInput(exchanges.get(exchange).keyBy(byWorker, Types.INT).getTransformation(), byWorker);
                }
                env.addOperator(keyed);
                sent = new MultipleConnectedStreams(env).transform(keyed).uid(name);
            }
            for (int exchange : stage.outputs()) {
                exchanges.put(exchange, sent.transform("exchange " + exchange, RECORDS, new Exchange(exchange))
                        .setParallelism(workers).uid(query.name() + " exchange " + exchange));
            }
        }
        return exchanges.get(Frame.RESULT_EXCHANGE);
    }

    /** Picks one exchange out of a stage's records, and makes its levels Flink's watermarks. */
    private static final class Exchange extends AbstractStreamOperator<Tuple4<Integer, Integer, Long, byte[]>>
            implements OneInputStreamOperator<Tuple4<Integer, Integer, Long, byte[]>, Tuple4<Integer, Integer, Long, byte[]>> {
        private final int exchange;

        Exchange(int exchange) {
            this.exchange = exchange;
        }

        @Override
        public void processElement(StreamRecord<Tuple4<Integer, Integer, Long, byte[]>> record) {
            if (record.getValue().f0 != exchange) {
                return;
            }
            if (record.getValue().f3.length == 0) {
                output.emitWatermark(new Watermark(record.getValue().f2));
            } else {
                output.collect(record);
            }
        }

        /** Only the worker knows how far its rows have come. */
        @Override
        public void processWatermark(Watermark upstream) {}
    }
}
