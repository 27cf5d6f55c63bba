# A batch job that is launched every night, unless the last launch still runs.
#
#   drover run examples/periodic.nomad
#   drover launch periodic
#   drover logs periodic

job "periodic" {
  type = "batch"

  periodic {
    crons            = ["30 3 * * *"]
    time_zone        = "Europe/Berlin"
    prohibit_overlap = true
  }

  group "nightly" {
    task "report" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"Launched as $NOMAD_JOB_ID\""]
      }
    }
  }
}
