-- Run by psql, once, when the volume of Sekali's PostgreSQL is new.
\getenv sekali_password SEKALI_DB_PASSWORD

CREATE ROLE sekali LOGIN PASSWORD :'sekali_password';
CREATE DATABASE sekali OWNER sekali;
REVOKE CONNECT ON DATABASE sekali FROM PUBLIC;
