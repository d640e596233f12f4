"""A small SQLite shop. Its rules hold whatever a model asks, and however often it asks."""

import re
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

    def search_logs(self, customer: str, words: str) -> str | None:
        return self._best("logs", words, "AND customer = ?", customer)

    def search_articles(self, words: str) -> str | None:
        return self._best("articles", words)

    def search_products(self, words: str) -> str | None:
        return self._best("products", words)

    def _best(self, table: str, words: str, condition: str = "", *values: str) -> str | None:
        # Quoted, so that no word is read as the search engine's syntax.
        terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", words)[:50]) or '""'
        found = self.sql(
            f"SELECT text FROM {table} WHERE text MATCH ? {condition} ORDER BY rank, rowid LIMIT 1",
            terms,
            *values,
        )
        return found[0]["text"] if found else None
