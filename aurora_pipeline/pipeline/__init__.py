"""The steps that the flows wrap: plan, georegister, infer, train and publish."""
