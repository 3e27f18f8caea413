# Written by tests/public_interface.py. See README.md.
names:
  exported: [parasim.DeadlockError, parasim.InputError, parasim.ParaSimWarning, parasim.Result, parasim.collectives, parasim.load,
    parasim.simulate, parasim.translate, parasim.workloads, parasim.workloads.allreduce, parasim.workloads.collective, parasim.workloads.model,
    parasim.workloads.stencil, parasim.workloads.train, parasim.collectives.Schedule, parasim.collectives.ScheduleError, parasim.collectives.block,
    parasim.collectives.check, parasim.collectives.implements, parasim.collectives.span]
  studies: [example, collectives, section4_1, section4_2, sra_pipelining, section4_3, section4_4]
signatures:
  parasim.load: ['0: path', '**']
  parasim.simulate: ['0: graph', '1: system', '2: algorithm=None', translation=None, engine='flit', seed=1, overrides=None,
    progress=False, log=None, time_limit_s=None, supersim=None]
  parasim.translate: ['0: graph', '1: translation']
  parasim.workloads.allreduce: ['0: ranks', '1: size', '2: delay_s=1e-06', '3: reduction_s=0.0', '4: loops=1', '5: overlap=False',
    element_bytes=4]
  parasim.workloads.collective: ['0: opcode', '1: groups', '2: size=0', '3: reduction_s=0.0']
  parasim.workloads.model: ['0: name', '**']
  parasim.workloads.stencil: ['0: grid', '1: iterations=1', '2: compute_s=1e-06', '3: face_size=800', '4: edge_size=80', '5:
      corner_size=8', '6: allreduce_size=8', '7: reduction_s=0.0', '8: condition_s=0.0']
  parasim.workloads.train: ['0: model', '1: ranks', '2: processor=''A100''', '**']
  parasim.collectives.block: ['0: index', '1: of']
  parasim.collectives.check: ['0: algorithm', '1: opcode=''all-reduce''', '2: ranks=8', '3: size=''1MB''']
  parasim.collectives.implements: ['0: *opcodes']
  parasim.collectives.span: ['0: start', '1: stop', '2: of']
flags:
  parasim: [--version, -h, --help]
  parasim run: [-h, --help]
  parasim report: [-h, --help]
  parasim init: [-h, --help]
  parasim estimate: [--config, --configfile, --json, -h, --help]
  parasim generate: [-h, --help]
  parasim generate allreduce: [--ranks, --size, --delay-s, --reduction-s, --loops, --overlap, -h, --help]
  parasim generate collective: [--ranks, --group, --size, --reduction-s, -h, --help]
  parasim generate stencil: [--grid, --iterations, --compute-s, --face-size, --edge-size, --corner-size, --allreduce-size,
    --reduction-s, --condition-s, -h, --help]
  parasim generate train: [--batch, --microbatches, --tensor-parallel, --pipeline-parallel, --shards, --schedule, --recompute,
    --no-recompute, --overlap, --no-overlap, --fusion-threshold, --fusion-cycle-s, --element-bytes, --efficiency, --steps,
    --samples, --file-count, --file-size, --read-rate, --sharding, --epochs, --layers, --hidden, --heads, --kv-heads, --feed-forward,
    --sequence, --vocabulary, --image, --classes, --ranks, --processor, -h, --help]
  parasim import: [--processor, --ranks, --reduction-traffic, --trip-count, --op-seconds, --branch-probabilities, --loops,
    --profile, --compute, --unprofiled, --recipe, --keep-occurrences, --step-occurrences, --groups, --dimensions, --json,
    -h, --help]
  parasim inspect: [--processor, --ranks, --reduction-traffic, --trip-count, --op-seconds, --branch-probabilities, --loops,
    --profile, --compute, --unprofiled, --recipe, --keep-occurrences, --step-occurrences, --groups, --dimensions, --json,
    -h, --help]
  parasim convert: [--post-order, --ranks, -h, --help]
  parasim translate: [--algorithm, --translation, --system, --ext, --json, -h, --help]
  parasim simulate: [--system, --algorithm, --translation, --engine, --seed, --log, --time-limit, --supersim, --processor,
    --ranks, --reduction-traffic, --trip-count, --op-seconds, --branch-probabilities, --loops, --profile, --compute, --unprofiled,
    --recipe, --keep-occurrences, --step-occurrences, --groups, --dimensions, --json, -h, --help]
  parasim explain: [--study, --row, --configfile, --config, --output, --timeline-ranks, --system, --algorithm, --translation,
    --engine, --seed, --log, --time-limit, --supersim, --processor, --ranks, --reduction-traffic, --trip-count, --op-seconds,
    --branch-probabilities, --loops, --profile, --compute, --unprofiled, --recipe, --keep-occurrences, --step-occurrences,
    --groups, --dimensions, --json, -h, --help]
  parasim compare: [--system, --set, --calibrate, --hold-out, --overhead-s, --inside-gb-per-s, --algorithm, --engine, --collective,
    --ranks, --ranks-per-node, --in-place, --output, --json, -h, --help]
  parasim check: [--collective, --ranks, --size, --system, --json, -h, --help]
  parasim tune: [--table, --metric, --policy, --library, --budget, --output, --json, -h, --help]
  parasim export-policy: [--system, -h, --help]
  parasim render: [--max-boxes, --inside, -h, --help]
  parasim graph_translator: [--input_graph, --translation_config, --output_dir, --output_ext, --check_consecutive_natural_processor_ids,
    --nocheck_consecutive_natural_processor_ids, -h, --help]
  parasim graph_converter: [--input_graph, --output_graph, --enforce_postorder, --noenforce_postorder, -h, --help]
  parasim graph_data_parallel_extender: [--input_graph, --output_graph, --num_replicas, -h, --help]
  parasim simulator: [--input_graph, --log_file, --skip_zeros, --noskip_zeros, --estimate_net_gbit, --estimate_tflops, --estimate_mem_gibps,
    -h, --help]
  parasim supersim: [--engine, -h, --help]
  parasim allreduce: [--output_graph, --num_proc, --loop_count, --reduction_size, --format_size, --time_delay, --comm_overlap,
    --nocomm_overlap, -h, --help]
  parasim mkpg_stencil: [-n, --name, -v, --verbosity, -h, --help]
  parasim stencil: [-n, --name, -v, --verbosity, -h, --help]
  parasim mkss_stencil: [-v, --verbosity, -h, --help]
config_keys:
  top: [workloads, processors, sizes, systems, ranks, algorithms, seeds, engine, overrides, time_limit_s, supersim, version,
    studies, tune, hlo_examples_dir, hlo_examples_url]
  workloads of kind allreduce: [kind, name, reduction_s, reduction_gib_per_s, delay_s, loops, overlap]
  workloads of kind chakra: [kind, name, path, groups, dimensions, compute, on_all_ranks]
  workloads of kind collective: [kind, name, reduction_s, reduction_gib_per_s, opcode, group_size]
  workloads of kind stencil: [kind, name, model, grid, iterations, compute_s, face_size, edge_size, corner_size, allreduce_size,
    reduction_s]
  workloads of kind file: [kind, name, path, ranks, reduction_traffic, trip_counts, op_seconds, branch_probabilities, loops,
    profile, compute, unprofiled, recipe, keep_occurrences, step_occurrences]
  workloads of kind train: [kind, name, layers, hidden, heads, kv_heads, feed_forward, sequence, vocabulary, image, classes,
    batch, microbatches, tensor_parallel, pipeline_parallel, shards, schedule, recompute, overlap, fusion_threshold, fusion_cycle_s,
    element_bytes, efficiency, steps, samples, file_count, file_size, read_rate, sharding, epochs, model]
  processors: [name, tflops, memory_gib_per_s, link_gbit_per_s, links, teratranscendentals_per_s]
  studies/*: [workloads, processors, sizes, systems, ranks, algorithms, seeds, engine, overrides, time_limit_s, supersim,
    title, figures, sweeps]
  studies/*/sweeps/*: [workloads, processors, sizes, systems, ranks, algorithms, seeds, engine, overrides, time_limit_s, supersim]
  tune: [policy, choice, max_depth, trees, training_seed, explore, budget, metric, higher_is_better, table, library, reduction_s,
    reduction_gib_per_s, workloads, processors, sizes, systems, ranks, algorithms, seeds, engine, overrides, time_limit_s,
    supersim, collectives]
  tune/collectives/*: [policy, choice, max_depth, trees, training_seed, explore, budget, metric, higher_is_better, table,
    library, reduction_s, reduction_gib_per_s, workloads, processors, sizes, systems, ranks, algorithms, seeds, engine, overrides,
    time_limit_s, supersim]
json_keys:
  inspect: [name, ranks, rank, cores, instructions, opcodes, compute_s, flops, transcendentals, bytes_accessed, collectives]
  simulate: [system, ranks, engine, seed, algorithms, finish_mean_s, finish_std_s, finish_min_s, finish_max_s, finish_s, compute_s,
    input_s, exposed_communication_s, bytes_sent, position, collectives]
  explain: [point, system, ranks, engine, seed, algorithms, finish_mean_s, finish_std_s, finish_min_s, finish_max_s, finish_s,
    compute_s, input_s, exposed_communication_s, bytes_sent, position, collectives, transfer_s, waiting_s, critical_path_s,
    critical_path, links, timeline, files]
