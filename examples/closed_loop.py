"""A closed loop between the nervous system and a very simple body.

The sugar cells are driven by how close the fly is to a drop. The descending neurons' rate moves it
away. On the synthetic stand-in this shows the loop, and says nothing about flies.
"""

import drosim

distance_mm = 1.0
with drosim.Simulation("standin", inputs="sugar") as sim:
    for _ in range(20):
        sim.set_rate("sugar", 200 / (1 + distance_mm**2))  # the body tells the brain
        command = sim.advance("50ms").rate("descending")
        distance_mm += 2 * command  # and the brain tells the body
        print(f"{sim.time:4.2f} s  descending {command:5.3f} Hz  distance {distance_mm:4.2f} mm")
