"""Comparisons of methods: the registries, the plan, its tasks, the store and the results."""
