"""A person's answer to a call or a request that an `@approval` rule holds back."""
