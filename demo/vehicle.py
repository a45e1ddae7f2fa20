"""The crossroads car, which prints where each command takes it."""

import math
from dataclasses import dataclass

from geometry_msgs.msg import Twist

COMMAND_SECONDS = 0.1


@dataclass
class Car:
    x: float = 0.0
    y: float = 0.0
    # In degrees, as the turn rates of the paper's commands are taken to be.
    heading: float = 0.0

    def obey(self, command: Twist) -> None:
        turn = command.angular.z * COMMAND_SECONDS
        distance = command.linear.x * COMMAND_SECONDS
        course = math.radians(self.heading + turn / 2)
        self.x += distance * math.cos(course)
        self.y += distance * math.sin(course)
        self.heading = (self.heading + turn) % 360
        print(f"at ({self.x:.1f} m, {self.y:.1f} m), heading {self.heading:.0f} degrees")
