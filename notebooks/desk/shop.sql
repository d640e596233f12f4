-- Lumora's invented records. Money is in cents.
CREATE TABLE orders (number TEXT PRIMARY KEY, customer TEXT, item TEXT, price INT, status TEXT);
INSERT INTO orders VALUES
    ('A-3391', 'ada', 'doorbell', 12900, 'delivered'),
    ('A-3420', 'ada', 'thermostat', 17900, 'on its way, due on Friday'),
    ('B-1207', 'ben', 'camera', 8900, 'returned');

-- A charge is positive and a refund negative.
CREATE TABLE payments (number TEXT REFERENCES orders, cents INT);
INSERT INTO payments VALUES ('A-3391', 12900), ('A-3391', 12900), ('A-3420', 17900), ('B-1207', 8900);

CREATE VIEW balances AS
SELECT orders.*,
    count(CASE WHEN cents > 0 THEN 1 END) AS charges,
    -sum(min(cents, 0)) AS refunded,
    sum(cents) - CASE WHEN status = 'returned' THEN 0 ELSE price END AS owed
FROM orders JOIN payments USING (number) GROUP BY number;

CREATE TABLE tickets (id INTEGER PRIMARY KEY, customer TEXT UNIQUE);
CREATE TABLE ticket_notes (customer TEXT, note TEXT, UNIQUE (customer, note));
CREATE TABLE password_resets (customer TEXT PRIMARY KEY);

CREATE VIRTUAL TABLE logs USING fts5(customer UNINDEXED, text, tokenize = porter);
INSERT INTO logs VALUES
    ('ada', 'The app crashes at start in version 4.1. The fix is to update the app to version 4.2.'),
    ('ben', 'The camera went offline because its wifi signal is weak. The fix is to move the hub closer.');

CREATE VIRTUAL TABLE articles USING fts5(text, tokenize = porter);
INSERT INTO articles VALUES
    ('Refund policy: return any device within 30 days for a full refund.'),
    ('Warranty: every device is guaranteed for two years.'),
    ('Shipping: free in the US, and takes three to five working days.'),
    ('Privacy: recordings are encrypted, and we never sell data.'),
    ('Opening hours: the help desk is open from 8:00 to 20:00, Monday to Saturday.');

CREATE VIRTUAL TABLE products USING fts5(text, tokenize = porter);
INSERT INTO products VALUES
    ('The camera costs $89.'),
    ('The doorbell costs $129.'),
    ('The thermostat costs $179.'),
    ('The Plus plan costs $5 a month, with 30 days of cloud storage.'),
    ('The Business plan costs $20 a month, with the API.');
