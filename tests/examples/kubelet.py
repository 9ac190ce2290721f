"""usage: kubelet.py MANIFEST POD

Stands in for a kubelet: runs the manifest's one container once, with its command, variables and
volumes. A claim is the folder claims/NAME, and the termination message the file POD.message.
"""

import os
import sys
from pathlib import Path

import yaml

manifest, pod = sys.argv[1:]
documents = yaml.safe_load_all(Path(manifest).read_text())
(spec,) = (each["spec"]["template"]["spec"] for each in documents if "template" in each["spec"])
(container,) = spec["containers"]

message = Path(f"{pod}.message").absolute()
message.write_text("")
options = ["--hostname", pod, "--bind", message, "/dev/termination-log"]
for variable in container.get("env", []):
    field = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
    value = {None: variable.get("value"), "metadata.name": pod}[field]
    options += ["--setenv", variable["name"], value]
for mount in container["volumeMounts"]:
    (volume,) = (each for each in spec["volumes"] if each["name"] == mount["name"])
    claim = Path("claims", volume["persistentVolumeClaim"]["claimName"]).absolute()
    claim.mkdir(parents=True, exist_ok=True)
    options += ["--ro-bind" if mount.get("readOnly") else "--bind", claim, mount["mountPath"]]

runtime = Path(__file__).with_name("container")
os.execv(runtime, [runtime, *options, "--", *container["command"]])
