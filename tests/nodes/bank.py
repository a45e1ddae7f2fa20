"""A bank with one account of 100, which /withdraw pays out by calling the customer's /payout.

The "faulty" bank pays before it books the withdrawal, and the "corrected" one after.
"""

from __future__ import annotations

import sys
import time

import rospy
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

AMOUNT = 100


class Bank:
    def __init__(self, books_first: bool) -> None:
        self.books_first = books_first
        self.balance = AMOUNT
        self.statements = rospy.Publisher("/balance", Int32, queue_size=10)

    def withdraw(self, _: object) -> tuple[bool, str]:
        if self.balance < AMOUNT:
            return False, "not enough money"
        pay = rospy.ServiceProxy("/payout", Trigger)
        if self.books_first:
            self.book()
            pay()
        else:
            pay()
            self.book()
        return True, "paid"

    def book(self) -> None:
        self.balance -= AMOUNT
        self.statements.publish(self.balance)


def main() -> None:
    rospy.init_node("bank")
    bank = Bank(books_first={"faulty": False, "corrected": True}[sys.argv[1]])
    while bank.statements.get_num_connections() == 0:
        time.sleep(0.005)
    rospy.Service("/withdraw", Trigger, bank.withdraw)
    rospy.spin()


if __name__ == "__main__":
    main()
