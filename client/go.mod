module github.com/sekali/sekali/client

go 1.27.0

require github.com/standard-webhooks/standard-webhooks/libraries v1.4.2
