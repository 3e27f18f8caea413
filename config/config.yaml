# yaml-language-server: $schema=../workflow/schemas/config.schema.json
#
# Each study is a target: `snakemake --cores 2 example` fills results/example/.
# Every combination of a study's lists is simulated. docs/studies.md describes the keys.
version: 1

# These hold for every study that does not give its own.
workloads: [allreduce] # 1 µs of compute, then an all-reduce
processors: [] # TPUv2, TPUv3, V100, A100 or your own set the link speed. With none, a label has TPUv3's.
seeds: [1]
overrides: {} # such as {/network/router/transfer_latency: 10}

# `snakemake tune` learns which algorithm is best where, from a third of this grid. See docs/tuning.md.
tune:
  systems: [torus-c2b4]
  ranks: [32, 128, 512]
  sizes: [1kB, 2kB, 5kB, 10kB, 20kB, 50kB, 100kB, 200kB, 300kB, 500kB, 700kB, 1MB, 1.5MB, 2MB, 3MB]
  algorithms: [recursive-doubling, torus-sle, torus-ile]
  policy: decision-tree
  collectives:
    all-reduce: {metric: finish_mean_s} # as in the paper's figures. By default, the last rank's time.

studies:
  # Copy this one under a name of your own.
  example:
    title: All-reduce on a torus
    sizes: [10kB, 100kB, 1MB]
    systems: [torus-c2b4] # a family: it takes its grid from the rank count
    ranks: [8, 32]
    algorithms: [bidir-ring, torus-sle, torus-ile]
    # Without `plots`, the figure shows the time against size. Each entry draws one figure: see docs/reports.md.
    # plots:
    #   - {x: bytes, y: busbw_gb_per_s, series: algorithm, panels: ranks}
    #   - {kind: heatmap, x: bytes, series: algorithm, baseline: bidir-ring, where: {ranks: 32}}

  # The table that nccl-tests would print, and how near each collective comes to the system's bound.
  collectives:
    title: Six collectives on 32 ranks
    figures: collectives
    workloads: [all-reduce, all-gather, reduce-scatter, all-to-all, broadcast, reduce]
    sizes: [1KiB, 4KiB, 16KiB, 64KiB, 256KiB, 1MiB, 4MiB, 16MiB, 64MiB, 256MiB, 1GiB]
    systems: [torus-4x4c2b4, fattree-4c8b4]
    engine: flow
    overrides: {send_order: program} # as on a real cluster

  # Three ways to wire the same GPUs. docs/clusters.md tells what it finds.
  fabrics:
    title: Three fabrics for 768 H100 GPUs
    workloads:
      - {kind: all-reduce, name: all-reduce}
      - {kind: transfers, name: random permutation, traffic: permutation}
    sizes: [1GB]
    algorithms: [hierarchical]
    systems:
      - &cluster {name: rail, node: dgx-h100, oversubscription: [1, 3], routing: [spray, ecmp]}
      - {<<: *cluster, name: leaf-spine, fabric: leaf-spine}
      - {<<: *cluster, name: rail-only, fabric: rail-only}
    ranks: [768] # whole leaves of 32 nodes at 1:1, and of 48 at 3:1
    seeds: [1, 2, 3] # for the hash of ECMP
    plots:
      - {x: system, y: finish_max_s, series: routing, panels: [workload, oversubscription]}

  # What dead links between switches cost a training step. docs/faults.md tells what it finds.
  resilience:
    title: Training with dead links, on 512 H100 GPUs
    workloads: # their weights are sharded over all GPUs, so each step sends much between leaves
      - {kind: train, name: Llama 3 8B, model: llama3-8b, global_batch: 512, sequence: 4096, zero: 3}
      - {kind: train, name: Mixtral 8x7B, model: mixtral-8x7b, global_batch: 512, expert_parallel: 8, zero: 3, recompute: selective}
    systems:
      - name: leaf-spine
        node: dgx-h100
        fabric: leaf-spine
        placement: random-nodes # as a busy cluster hands them out
        routing: [ecmp, spray, adaptive]
    ranks: [512]
    faults: {random_links: [0, 0.02, 0.05, 0.1, 0.2], share: 0}
    seeds: [1, 2, 3, 4] # each draws other links, nodes and hashes
    plots:
      - {x: random_links, y: step_s, series: routing, panels: workload, log: []}

  # Where a training step's time goes as the same batch is spread over more GPUs. docs/training.md tells what it finds.
  training:
    title: Training a dense model and one with experts on H100 GPUs
    workloads: # `plan: best` in place of the plan's options searches them: see docs/plans.md
      - kind: train
        name: Llama 3 70B
        model: llama3-70b
        global_batch: 1024
        tensor_parallel: 4
        sequence_parallel: true
        pipeline_parallel: 8
        virtual_stages: 2
        zero: 1
        recompute: selective
      - kind: train
        name: Mixtral 8x7B
        model: mixtral-8x7b
        global_batch: 1024
        expert_parallel: 8
        pipeline_parallel: 4
        zero: 1
    systems: [dgx-h100]
    ranks: [256, 512, 1024, 2048, 4096]
    plots:
      - {x: ranks, y: step_split, panels: workload}
      - {x: ranks, y: tokens_per_s, series: workload, log: [x, y]}
      - {x: ranks, y: mfu, series: workload}

  # What two jobs cost each other on a shared fabric. docs/neighbours.md tells what it finds.
  neighbours:
    title: Two jobs on 512 H100 GPUs, packed and scattered
    workloads:
      - kind: together
        name: two jobs
        jobs: # each gets half of the ranks
          - {kind: all-reduce, name: all-reduce, size: 1GB}
          - {kind: all-to-all, name: all-to-all, size: 128MB}
    systems:
      name: leaf-spine
      node: dgx-h100
      fabric: leaf-spine
      oversubscription: [1, 3, 7]
      placement: [linear, random-nodes] # packed, and scattered
    ranks: [512]
    seeds: [1, 2, 3] # for the nodes that each job gets
    plots:
      - {kind: bar, x: oversubscription, y: job_slowdown, series: placement, panels: job}
      - {kind: bar, x: oversubscription, y: job_time_s, series: placement, panels: job}

  # Which fabric is worth its price. docs/cost.md tells what it finds.
  cost:
    title: Training Mixtral 8x7B on 512 H100 GPUs
    prices: # PLACEHOLDERS. They are round numbers, and no vendor's: put in your own
      note: placeholders, not real ones
      switch: {cost: 10000, power_w: 300}
      port: {cost: 200, power_w: 5}
      nic: {cost: 1000, power_w: 20}
      copper_link: {cost: 100, power_w: 0}
      optical_link: {cost: 2000, power_w: 20}
    cheapest_within: 0.02 # of the best time
    workloads:
      - kind: train
        name: Mixtral 8x7B
        model: mixtral-8x7b
        global_batch: 512
        expert_parallel: 8
        pipeline_parallel: 4
        zero: 1
    systems:
      - &priced {name: rail, node: dgx-h100, oversubscription: [1, 3, 7]}
      - {<<: *priced, name: leaf-spine, fabric: leaf-spine}
      - {name: rail-only, node: dgx-h100, fabric: rail-only} # a rail of 64 nodes is one switch
    ranks: [512]
    plots:
      - {x: cost, y: tokens_per_s, series: [system, oversubscription]}
      - {x: power_w, y: tokens_per_s, series: [system, oversubscription]}

  # Latency against load under three ways to route. docs/traffic.md tells what it finds.
  load_latency:
    title: Three ways to route on a dragonfly
    workloads:
      - kind: traffic
        name: uniform traffic
        pattern: uniform
        load: [0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95]
      - kind: traffic
        name: adversarial traffic
        pattern: group_attack # each group sends to the next, over the one link between them
        load: [0.05, 0.1, 0.12, 0.14, 0.2, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6]
    systems:
      - {name: minimal, system: dragonfly-9x4c2}
      - {name: Valiant, system: dragonfly-9x4c2 routing=valiant}
      - {name: UGAL, system: dragonfly-9x4c2 routing=ugal}

  # Figures 5, 7 and 8 of the ParaGraph paper (Isaev, McDonald, Young and Vuduc, ICPP 2022).
  section4_1:
    figures: section4_1
    seeds: [1, 2, 3] # on 32 ranks, one run of a long message can be 5% from the mean
    sizes: [50kB, 100kB, 200kB, 500kB, 1MB, 2MB, 5MB, 10MB]
    algorithms:
      - ring-2d-grid
      - mesh-sle-published # the paper's mesh schedules, which lose bytes
      - mesh-sle
      - mesh-ile-published
      - mesh-ile
      - torus-sle
      - torus-ile
    sweeps:
      figure5:
        sizes: [10kB, 20kB, 50kB, 100kB, 200kB, 500kB, 1MB, 2MB, 5MB, 10MB]
        systems: [torus-4x4c2b1, torus-4x4c2b2, torus-4x4c2b4, torus-8x4c1b1, torus-8x4c1b2, torus-8x4c1b4]
        algorithms: [ring-2d-grid, torus-sle]
      figure7a:
        systems: [torus-4x4c2b4]
      figure7b:
        systems: [torus-c2b4]
        ranks: [32, 128, 512]
        algorithms: [torus-sle, torus-ile]
        seeds: [1] # these take the longest
      figure8:
        sizes: [10kB, 10MB]
        systems: [torus-4x4c2b1, torus-4x4c2b2, torus-4x4c2b4]

  # Figures 9 to 12 of that paper: six MLPerf models against their traces. docs/section4_2.md explains them.
  # The profiles are downloaded, unless `hlo_examples_dir` at the top of the config names a folder that has them.
  section4_2:
    figures: section4_2
    engine: flow
    seeds: [1, 2, 3] # one run can be 5% from the mean
    processors: [TPUv3]
    workloads: # the apps: add the path of any HLO file or profile
      - &as_in_paper
        name: dlrm
        path: hlo-examples:hlo_after_optimizations_dlrm_32_tpuv3_stats.csv
        recipe: paper # each row of the profile once; `step` gives a physical step
        compute: traced
        reduction_traffic: 5 # our assumption: the paper gives no cost of a reduction
      - {<<: *as_in_paper, name: resnet50, path: "hlo-examples:hlo_after_optimizations_resnet_32_tpuv3_stats.csv"}
      - {<<: *as_in_paper, name: ssd, path: "hlo-examples:hlo_after_optimizations_ssd_32_tpuv3_stats.csv"}
      - <<: *as_in_paper
        name: nmt
        path: hlo-examples:hlo_after_optimizations_nmt_32_tpuv3_stats.csv
        # The profile mixes five branches for different sequence lengths, and the paper does not say which rows it
        # took. This choice was INFERRED FROM THE PAPER'S FIGURE 11, so NMT's match with that bar proves nothing.
        keep_occurrences: [
          1280, 1344, 60160, 61440, 63168, # the longest branch
          9104, # common to all branches
          64, 813, 3301, 4469, 6939, 9427, 10240, # evaluation
        ]
      - {<<: *as_in_paper, name: bert, path: "hlo-examples:hlo_after_optimizations_bert_32_tpuv3_stats.csv"}
      - <<: *as_in_paper
        name: transformer
        path: hlo-examples:hlo_after_optimizations_transformer_32_tpuv3_stats.csv
    systems: [torus-8x4c2b4] # the traced machine; the four ports are our assumption
    sweeps:
      figure9: # and figure 11
        algorithms: [mesh-sle-published]
      figure10:
        algorithms: [ring-2d-grid, mesh-sle-published, mesh-sle, torus-ile]
      figure12:
        systems: [torus-2x2c2b4, torus-4x4c2b4, torus-8x4c2b4, torus-8x8c2b4]
        algorithms: [mesh-sle-published, torus-ile]

  # Where UCC's pipelining pays, as a reduction takes longer. docs/algorithms.md tells what it finds.
  sra_pipelining:
    title: Pipelining UCC's SRA k-nomial all-reduce
    figures: speed_up
    workloads:
      - {kind: allreduce, name: free reduction, delay_s: 0}
      - {kind: allreduce, name: reduction at 200 GiB/s, delay_s: 0, reduction_gib_per_s: 200}
      - {kind: allreduce, name: reduction at 40 GiB/s, delay_s: 0, reduction_gib_per_s: 40}
    sizes: [4kB, 16kB, 64kB, 256kB, 1MB, 4MB]
    systems: [singlerouter-16c16b1]
    overrides: {/parasim/send_order: program} # each rank sends to its peers in turn
    algorithms:
      - sra-knomial
      - {algorithm: sra-knomial, min_fragments: [2, 8]}

  # The stencil of the paper's section 4.3. Its two published commands run different workloads, so the
  # sweeps change ParaGraph's into the native one, a setting at a time.
  section4_3:
    title: A 4×4×4 stencil under ParaGraph's model and SuperSim's native one
    figures: section4_3
    systems: [torus-4x4c4b2]
    seeds: [1, 2, 3, 4]
    workloads: {kind: stencil, iterations: 2, reduction_s: 1e-8}
    algorithms: [bidir-ring]
    sweeps:
      ParaGraph as published: {}
      with native's flits:
        overrides: {/workload/applications/0/graph_terminal/bytes_per_flit: 8}
      and its all-reduce:
        overrides: {/workload/applications/0/graph_terminal/bytes_per_flit: 8}
        algorithms: [dissemination]
      and its iterations (matched):
        overrides: {/workload/applications/0/graph_terminal/bytes_per_flit: 8}
        algorithms: [dissemination]
        workloads: {kind: stencil, iterations: 4, reduction_s: 1e-8}
      native as published:
        overrides: {/workload/applications/0/graph_terminal/bytes_per_flit: 8}
        algorithms: [default] # it has its own
        workloads: {kind: stencil, model: native, iterations: 4}

  # Counterparts of the paper's figures 13 and 14. Its settings are not public, so these are our own.
  # docs/in-network.md tells what the study finds.
  section4_4:
    title: Reduction in the processors and in the switches
    figures: section4_4
    engine: flow
    processors: [A100] # with one link of 200 Gb/s
    systems: [fattree-4c8, fattree-4c8t2, fattree-4c8t4]
    algorithms: [unidir-ring, direct, in-network]
    overrides: # a ring's best case, and ranks scattered. In program order a direct exchange is at its best.
      - {placement: linear, send_order: program}
      - {placement: random, send_order: program}
    seeds: [1, 2, 3]
    sweeps:
      figure13:
        workloads: all-reduce
        sizes: [1kB, 10kB, 100kB, 1MB, 10MB, 100MB, 1GB]
      figure14:
        workloads:
          - {kind: train, name: "ResNet-50, data parallel", model: resnet50, batch: 64, efficiency: 0.5}
          - {kind: train, name: "GPT-2 medium, data parallel", model: gpt2-medium, batch: 4, efficiency: 0.5}
          - kind: train
            name: Megatron, 8-way tensor parallel
            model: megatron-8.3b
            layers: 18 # a quarter of them, to keep the study short
            tensor_parallel: 8
            batch: 8
            efficiency: 0.5
