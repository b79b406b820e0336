workspace(name = "sconce")

load("//third_party:repositories.bzl", "sconce_dependencies", "sconce_offline_toolchain_stubs")

sconce_offline_toolchain_stubs()

sconce_dependencies()
