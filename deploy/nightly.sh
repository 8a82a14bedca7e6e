#!/usr/bin/env bash
# Build the images and the Flex Template, grant least privilege, and schedule a run each night.
#   PROJECT=p REGION=us-central1 IMAGERY=bucket WORK=bucket [GPU=nvidia-l4] deploy/nightly.sh
# IMAGERY is only read. WORK holds the results, the template and Dataflow's temporary files.
# Run it again to deploy a new version.
set -euo pipefail
: "${PROJECT:?}" "${REGION:?}" "${IMAGERY:?}" "${WORK:?}"
cd "$(dirname "$0")/.."
export CLOUDSDK_CORE_PROJECT=$PROJECT CLOUDSDK_CORE_DISABLE_PROMPTS=1
launcher=$REGION-docker.pkg.dev/$PROJECT/planespotter/planespotter:$(git describe --always --dirty)
image=$launcher${GPU:+-gpu}
worker=planespotter-worker@$PROJECT.iam.gserviceaccount.com
scheduler=planespotter-scheduler@$PROJECT.iam.gserviceaccount.com

exists() { gcloud "$@" >/dev/null 2>&1; }

gcloud services enable {artifactregistry,cloudresourcemanager,cloudscheduler,compute,dataflow}.googleapis.com \
    {iam,logging,monitoring,storage}.googleapis.com

exists artifacts repositories describe planespotter --location "$REGION" ||
    gcloud artifacts repositories create planespotter --repository-format docker --location "$REGION"
gcloud auth configure-docker "$REGION-docker.pkg.dev"
publish() {
    docker build --platform linux/amd64 -f deploy/Dockerfile --build-arg "GPU=$2" -t "$1" .
    docker push "$1"
}
# A launch has 12 minutes, pulling its image included, so it never uses the one with CUDA.
publish "$launcher" 0
if [ -n "${GPU:-}" ]; then publish "$image" 1; fi
gcloud dataflow flex-template build "gs://$WORK/template.json" \
    --image "$launcher" --sdk-language PYTHON --metadata-file deploy/metadata.json

for account in "$worker" "$scheduler"; do
    exists iam service-accounts describe "$account" || gcloud iam service-accounts create "${account%@*}"
done

# roles/dataflow.worker may create objects in every bucket of the project. This is that role
# without its storage permissions, which are granted bucket by bucket.
permissions=$(gcloud iam roles describe roles/dataflow.worker --format 'value(includedPermissions)' |
    tr ';' '\n' | grep -v '^storage\.' | paste -s -d , -)
verb=create && exists iam roles describe planespotterWorker --project "$PROJECT" && verb=update
gcloud iam roles "$verb" planespotterWorker --project "$PROJECT" --permissions "$permissions"

on_project() { gcloud projects add-iam-policy-binding "$PROJECT" --condition None --member "serviceAccount:$1" --role "$2"; }
on_bucket() { gcloud storage buckets add-iam-policy-binding "gs://$1" --member "serviceAccount:$2" --role "roles/$3"; }
on_project "$worker" "projects/$PROJECT/roles/planespotterWorker"
on_bucket "$IMAGERY" "$worker" storage.objectViewer
on_bucket "$WORK" "$worker" storage.objectAdmin
on_bucket "$WORK" "$worker" storage.legacyBucketReader
gcloud artifacts repositories add-iam-policy-binding planespotter --location "$REGION" \
    --member "serviceAccount:$worker" --role roles/artifactregistry.reader
on_project "$scheduler" roles/dataflow.developer
on_bucket "$WORK" "$scheduler" storage.objectViewer
gcloud iam service-accounts add-iam-policy-binding "$worker" --member "serviceAccount:$scheduler" --role roles/iam.serviceAccountUser

verb=create headers=--headers
exists scheduler jobs describe planespotter-nightly --location "$REGION" && verb=update headers=--update-headers
gcloud scheduler jobs "$verb" http planespotter-nightly --location "$REGION" --schedule "0 2 * * *" \
    --uri "https://dataflow.googleapis.com/v1b3/projects/$PROJECT/locations/$REGION/flexTemplates:launch" \
    --oauth-service-account-email "$scheduler" "$headers" Content-Type=application/json \
    --message-body "$(cat <<JSON
{"launchParameter": {
  "jobName": "planespotter-nightly",
  "containerSpecGcsPath": "gs://$WORK/template.json",
  "parameters": {"input": "gs://$IMAGERY", "out": "gs://$WORK/results", "report": "true", ${GPU:+"\"gpu\": \"$GPU\","} "sdk_container_image": "$image"},
  "environment": {"serviceAccountEmail": "$worker", "tempLocation": "gs://$WORK/temp", "stagingLocation": "gs://$WORK/staging"}
}}
JSON
)"
