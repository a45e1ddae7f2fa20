"""The crossroads car: it obeys /cmd_vel, and prints where each command takes it."""

import math
from dataclasses import dataclass

import rospy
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


def main() -> None:
    rospy.init_node("car")
    rospy.Subscriber("cmd_vel", Twist, Car().obey)
    rospy.spin()


if __name__ == "__main__":
    main()
