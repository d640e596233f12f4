-- Lumora's invented records. Money is in cents.
CREATE TABLE orders (number TEXT PRIMARY KEY, customer TEXT, item TEXT, price INT, status TEXT);
INSERT INTO orders VALUES
    ('A-3391', 'ada', 'doorbell', 12900, 'delivered'),
    ('A-3420', 'ada', 'thermostat', 17900, 'on its way, due on Friday'),
    ('B-1188', 'ben', 'doorbell', 12900, 'delivered'),
    ('B-1207', 'ben', 'camera', 8900, 'returned');

-- A charge is positive and a refund negative.
CREATE TABLE payments (number TEXT REFERENCES orders, cents INT);
INSERT INTO payments VALUES
    ('A-3391', 12900), ('A-3391', 12900), ('A-3420', 17900), ('B-1188', 12900), ('B-1207', 8900);

CREATE VIEW balances AS
SELECT orders.*,
    count(CASE WHEN cents > 0 THEN 1 END) AS charges,
    -sum(min(cents, 0)) AS refunded,
    sum(cents) - CASE WHEN status = 'returned' THEN 0 ELSE price END AS owed
FROM orders JOIN payments USING (number) GROUP BY number;

CREATE TABLE tickets (id INTEGER PRIMARY KEY, customer TEXT UNIQUE);
CREATE TABLE ticket_notes (customer TEXT, note TEXT, UNIQUE (customer, note));
CREATE TABLE password_resets (customer TEXT PRIMARY KEY);

CREATE TABLE faults (customer TEXT, device TEXT, text TEXT);
INSERT INTO faults VALUES
    ('ada', 'app', 'Your logs show that version 4.1 of the app crashes at start. Please update it to version 4.2.'),
    ('ben', 'doorbell', 'Your logs show that the doorbell has a weak wifi signal. Please move the hub closer to it.');

CREATE TABLE policies (topic TEXT PRIMARY KEY, text TEXT);
INSERT INTO policies VALUES
    ('refunds', 'You can return any device within 30 days for a full refund.'),
    ('warranty', 'Every device is guaranteed for two years.'),
    ('shipping', 'Shipping is free in the US, and takes three to five working days.'),
    ('privacy', 'Your recordings are encrypted, and we never sell your data.'),
    ('opening hours', 'The help desk is open from 8:00 to 20:00, Monday to Saturday.');

CREATE TABLE products (name TEXT PRIMARY KEY, text TEXT);
INSERT INTO products VALUES
    ('camera', 'The camera costs $89.'),
    ('doorbell', 'The doorbell costs $129.'),
    ('thermostat', 'The thermostat costs $179.'),
    ('Plus plan', 'The Plus plan costs $5 a month, with 30 days of cloud storage.'),
    ('Business plan', 'The Business plan costs $20 a month, with the API.');
