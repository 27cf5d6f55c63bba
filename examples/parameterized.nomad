# A batch job that runs each time it is dispatched, with that dispatch's meta and payload.
#
#   drover run examples/parameterized.nomad
#   echo "Lunch is ready" | drover dispatch --meta to=Ada parameterized -
#   drover logs parameterized

job "parameterized" {
  type = "batch"

  parameterized {
    payload       = "required"
    meta_required = ["to"]
  }

  group "letter" {
    task "deliver" {
      driver = "raw_exec"

      dispatch_payload {
        file = "message"
      }

      config {
        command = "/bin/sh"
        args    = ["-c", "read -r text <\"$NOMAD_TASK_DIR/message\"; echo \"To $NOMAD_META_to: $text\""]
      }
    }
  }
}
