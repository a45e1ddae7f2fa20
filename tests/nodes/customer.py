"""A customer of bank.py who, on being paid, withdraws again before it returns.

It prints the answers to its withdrawals, and then the balances that the bank published.
"""

from __future__ import annotations

import queue

import rospy
from std_msgs.msg import Int32
from std_srvs.srv import Trigger


class Customer:
    def __init__(self) -> None:
        self.payouts = 0
        self.answers: list[str] = []

    def withdraw(self) -> None:
        self.answers.append(rospy.ServiceProxy("/withdraw", Trigger)().message)

    def take_payout(self, _: object) -> tuple[bool, str]:
        self.payouts += 1
        if self.payouts == 1:
            self.withdraw()
        return True, "thanks"


def main() -> None:
    rospy.init_node("customer")
    customer = Customer()
    statements: queue.Queue[Int32] = queue.Queue()
    rospy.Subscriber("/balance", Int32, statements.put)
    rospy.Service("/payout", Trigger, customer.take_payout)
    rospy.wait_for_service("/withdraw")
    customer.withdraw()
    balances = [statements.get().data for _ in range(customer.payouts)]
    print(f"answers {customer.answers}, balances {balances}")
    rospy.spin()


if __name__ == "__main__":
    main()
