"""The only way out of a container: request by request, under the policy and on record."""
