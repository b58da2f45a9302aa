"""Networks in which a few candidates, among hundreds of decoys, move the cell "goal"."""

import numpy as np

from support.networks import connectome

CELLS = 6  # of each candidate


class Planting:
    """Candidates have the class "candidate". Names and IDs are shuffled, so order tells nothing."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.kinds, self.edges = {}, []
        for name in ("goal", "spared", "source"):
            self.add(name, 10 if name == "source" else 1, is_candidate=False)

    def add(self, name, size=CELLS, sign=1, is_candidate=True):
        self.kinds[name] = size, sign, "candidate" if is_candidate else "other"
        return name

    def link(self, pre, post, synapses):
        """So many synapses onto each cell of `post`, from all of `pre` together."""
        self.edges.append((pre, post, max(1, round(synapses / self.kinds[pre][0]))))

    def decoys(self, count, target="goal", are_active=False):
        """Some lead nowhere, some are too weak, and some are cancelled or pass a dead relay."""
        for number in range(count):
            name = self.add(f"decoy{number}")
            if are_active:
                self.link("source", name, 120)
            match number % 6:
                case 0:
                    self.link(name, target, 6 if are_active else self.random.integers(6, 9))
                    if are_active:  # or they would add up to a route of their own
                        brake = self.add(f"brake{number}", 1, -1, False)
                        self.link("source", brake, 120)
                        self.link(brake, target, 6)
                case 1:
                    relay = self.add(f"dead{number}", 1, is_candidate=False)
                    self.link(name, relay, 6)
                    self.link(relay, target, 400)
                case 2 if not are_active:
                    brake = self.add(f"brake{number}", 1, -1, False)
                    self.link(name, target, 24)
                    self.link(name, brake, 200)
                    self.link(brake, target, 60)
                case _:
                    self.link(name, f"decoy{self.random.integers(number + 1)}", 6)

    def build(self):
        # Idle cells, so that driving a few types is no storm.
        types = [name for name, (size, *_) in self.kinds.items() for _ in range(size)]
        types = self.random.permutation(np.array([*types, *[None] * 5000], object))
        of = {name: np.flatnonzero(types == name) for name in self.kinds}
        edges = [(a, b, n) for pre, post, n in self.edges for a in of[pre] for b in of[post]]
        _, sign, kind = zip(*(self.kinds.get(name, (0, 1, None)) for name in types), strict=True)
        return connectome(range(len(types)), edges, sign, type=types, **{"class": kind})


def only_together(seed, decoys=200, through=None, beside_harmful=False):
    """A, B and C fire the goal only together: directly, or `through` a "gate" or "relays"."""
    net = Planting(seed)
    target = "goal"
    if through:
        target = net.add("gate", 1, is_candidate=False)
        net.link("gate", "goal", 300)
    for name in "ABC":
        net.add(name)
        if through == "relays":  # which fire as fast as they can, so a higher rate adds nothing
            net.link(name, relay := net.add(f"relay{name}", 1, is_candidate=False), 3000)
            net.link(relay, target, 11)
        else:
            net.link(name, target, 18)
    if beside_harmful:
        net.link(net.add("strong"), "goal", 200)
        net.link("strong", "spared", 200)
    net.decoys(decoys)
    return net.build()


def standing_in(seed, decoys=200):
    """The source reaches the goal by A, B and C, and any one of them saturates their relay."""
    net = Planting(seed)
    net.link(net.add("relay", 1, is_candidate=False), "goal", 120)
    for name in "ABC":
        net.link("source", net.add(name), 150)
        net.link(name, "relay", 20000)
    net.decoys(decoys, are_active=True)
    return net.build()


def needing_release(seed, decoys=200, beside_harmful=False):
    """A excites the goal, and also its inhibitor I."""
    net = Planting(seed)
    net.link(net.add("A"), "goal", 120)
    net.link("A", net.add("I", sign=-1), 300)
    net.link("I", "goal", 600)
    if beside_harmful:
        net.link(net.add("strong"), "goal", 400)
        net.link("strong", "spared", 200)
    net.decoys(decoys)
    return net.build()
