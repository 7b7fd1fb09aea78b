// What no rule permits is denied, and a forbid wins over any permit.
// Changes take effect at once. Check them with: fumehood policy check

@id("starter")
permit (principal in Role::"submitter", action in Action::"builtin", resource)
when { context.scope == "call" };
