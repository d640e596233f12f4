"""A small SQLite shop. Its rules hold whatever a model asks, and however often it asks."""

import sqlite3
import threading
from pathlib import Path


class Shop:
    """Each change is safe to repeat, because a retry or a resume can run a tool twice."""

    def __init__(self, path: str | Path = ":memory:") -> None:
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        self._lock = threading.Lock()  # the branches of a fan-out share the connection
        if not self.sql("SELECT 1 FROM sqlite_master"):
            script = Path(__file__).with_name("shop.sql").read_text(encoding="utf-8")
            self._db.executescript(f"BEGIN; {script} COMMIT;")

    def sql(self, statement: str, *values: object) -> list[dict]:
        with self._lock:
            return [dict(row) for row in self._db.execute(statement, values)]

    def orders(self, customer: str) -> list[dict]:
        return self.sql("SELECT * FROM balances WHERE customer = ? ORDER BY number", customer)

    def refund(self, customer: str, number: str) -> int:
        """Pay back what is owed on the customer's own order, and give the amount in cents.

        The shop works out the amount, not the caller, and pays it in the same statement.
        """
        paid = self.sql(
            "INSERT INTO payments SELECT number, -owed FROM balances"
            " WHERE customer = ? AND number = ? AND owed > 0 RETURNING cents",
            customer,
            number,
        )
        return -paid[0]["cents"] if paid else 0

    def open_ticket(self, customer: str, note: str) -> int:
        """A customer has one open ticket, which gathers the notes."""
        self.sql("INSERT OR IGNORE INTO tickets (customer) VALUES (?)", customer)
        self.sql("INSERT OR IGNORE INTO ticket_notes VALUES (?, ?)", customer, note)
        return self.sql("SELECT id FROM tickets WHERE customer = ?", customer)[0]["id"]

    def request_password_reset(self, customer: str) -> None:
        self.sql("INSERT OR IGNORE INTO password_resets VALUES (?)", customer)

    def faults(self, customer: str) -> dict[str, str]:
        return self._texts("SELECT device, text FROM faults WHERE customer = ?", customer)

    def policies(self) -> dict[str, str]:
        return self._texts("SELECT topic, text FROM policies")

    def products(self) -> dict[str, str]:
        return self._texts("SELECT name, text FROM products")

    def actions(self) -> set[str]:
        """What has really been done: "refund A-3391", "ticket" and "reset"."""
        done = self.sql(
            "SELECT 'refund ' || number AS action FROM payments WHERE cents < 0"
            " UNION SELECT 'ticket' FROM tickets UNION SELECT 'reset' FROM password_resets"
        )
        return {row["action"] for row in done}

    def undo_actions(self) -> None:
        """Start afresh, for the next try."""
        for rows in ("payments WHERE cents < 0", "tickets", "ticket_notes", "password_resets"):
            self.sql(f"DELETE FROM {rows}")

    def _texts(self, statement: str, *values: object) -> dict[str, str]:
        return dict(row.values() for row in self.sql(statement, *values))
