# Work that ends. Each of the three allocations takes one part of it, and runs once.
#
#   drover run examples/batch.nomad
#   drover status batch

job "batch" {
  type = "batch"

  group "parts" {
    count = 3

    task "work" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"Part $NOMAD_ALLOC_INDEX is done\""]
      }
    }
  }
}
