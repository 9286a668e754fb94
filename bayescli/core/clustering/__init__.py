"""A Dirichlet process mixture of normals: its sampler, and the partition that sums it up."""
