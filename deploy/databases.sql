-- Run by psql, once, when PostgreSQL's volume is new. Temporal cannot read Sekali's data.
\getenv sekali_password SEKALI_DB_PASSWORD
\getenv temporal_password TEMPORAL_DB_PASSWORD

CREATE ROLE sekali LOGIN PASSWORD :'sekali_password';
CREATE DATABASE sekali OWNER sekali;
REVOKE CONNECT ON DATABASE sekali FROM PUBLIC;

CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;
