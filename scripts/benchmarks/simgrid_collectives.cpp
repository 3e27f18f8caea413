// An all-reduce in SimGrid, with an actor for each rank. against_simgrid.py builds and runs it.
// Usage: simgrid_collectives ring|halving-doubling BYTES RANKS_PER_LEAF LEAVES_PER_POD PODS
// Prints the simulated seconds, and the CPU seconds from building the network to the end.

#include <simgrid/s4u.hpp>

#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

namespace s4u = simgrid::s4u;

constexpr double LINK_BYTES_PER_S = 128 / 1561e-12;  // as in ParaSim's labelled systems
constexpr double LINK_LATENCY_S = 100e-9;

// Each rank has a mailbox for each step that may be under way, so that no message overtakes another.
static std::vector<std::vector<s4u::Mailbox*>> mailboxes;

static void send_and_receive(int rank, int target, int box, double bytes) {
  static char payload;
  s4u::CommPtr sent = mailboxes[target][box]->put_async(&payload, static_cast<uint64_t>(bytes));
  mailboxes[rank][box]->get<char>();
  sent->wait();
}

static void ring(int rank, int ranks, double bytes) {
  for (int turn = 0; turn < 2 * (ranks - 1); turn++)
    send_and_receive(rank, (rank + 1) % ranks, 0, bytes / ranks);
}

static void halving_doubling(int rank, int levels, double bytes) {
  for (int step = 0; step < 2 * levels; step++) {
    int level = step < levels ? step : 2 * levels - 1 - step;
    send_and_receive(rank, rank ^ (1 << level), level, bytes / (2 << level));
  }
}

static void build_fat_tree(unsigned per_leaf, unsigned per_pod, unsigned pods) {
  auto new_host = [](s4u::NetZone* zone, const std::vector<unsigned long>&, unsigned long number) {
    const s4u::Host* host = zone->create_host("rank" + std::to_string(number), 1e9)->seal();
    return std::make_pair(host->get_netpoint(), static_cast<simgrid::kernel::routing::NetPoint*>(nullptr));
  };
  s4u::FatTreeParams untapered(3, {per_leaf, per_pod, pods}, {1, per_leaf, per_pod}, {1, 1, 1});
  s4u::create_fatTree_zone("fat tree", nullptr, untapered, {new_host, {}, {}}, LINK_BYTES_PER_S, LINK_LATENCY_S,
                           s4u::Link::SharingPolicy::SPLITDUPLEX)
      ->seal();
}

int main(int argc, char** argv) {
  s4u::Engine engine(&argc, argv);
  for (const char* setting : {"network/model:CM02", "network/TCP-gamma:0", "network/crosstraffic:0",
                              "contexts/stack-size:64", "contexts/guard-size:0"})
    s4u::Engine::set_config(setting);
  const std::clock_t started = std::clock();
  const bool is_ring = std::string(argv[1]) == "ring";
  const double bytes = std::stod(argv[2]);
  build_fat_tree(std::stoi(argv[3]), std::stoi(argv[4]), std::stoi(argv[5]));

  const int ranks = engine.get_host_count(), levels = __builtin_ctz(ranks);
  mailboxes.resize(ranks);
  for (int rank = 0; rank < ranks; rank++) {
    const std::string name = "rank" + std::to_string(rank);
    for (int box = 0; box < (is_ring ? 1 : levels); box++)
      mailboxes[rank].push_back(s4u::Mailbox::by_name(name + "/" + std::to_string(box)));
    s4u::Actor::create(name, engine.host_by_name(name),
                       [=] { is_ring ? ring(rank, ranks, bytes) : halving_doubling(rank, levels, bytes); });
  }
  engine.run();
  std::printf("%.9g %.6f\n", s4u::Engine::get_clock(), double(std::clock() - started) / CLOCKS_PER_SEC);
}
