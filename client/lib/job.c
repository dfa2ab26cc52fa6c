/* Submitting jobs, and waiting for them. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "client/lib/client.h"
#include "policy/base/units.h"

static int64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return GW_SECONDS(now.tv_sec) + now.tv_nsec;
}

static gw_job *take_job(gw_client *client)
{
	gw_job *job = client->spare_jobs;
	if (job)
		client->spare_jobs = job->next_spare;
	else if (client->jobs_touched < GW_WIRE_MAX_JOBS)
		job = &client->jobs[client->jobs_touched++];
	return job;
}

static void spend(gw_job *job)
{
	job->ended = true;
	job->next_spare = job->client->spare_jobs;
	job->client->spare_jobs = job;
}

int gw_submit(gw_task *task, const struct gw_submit_options *options, gw_job **job)
{
	gw_client *client = task->object.client;
	struct gw_submit_options ours = { 0 };
	int result = options ? gw_read_options(&ours, sizeof(ours), options,
					       GW_SIZE_THROUGH(struct gw_submit_options, tag))
			     : 0;
	if (result)
		return result;
	gw_job *taken = take_job(client);
	if (!taken)
		return gw_fail(gw_thread_error(), -EAGAIN,
			       "%d jobs have not been waited for, which is the limit",
			       GW_WIRE_MAX_JOBS);
	taken->client = client;
	taken->ended = false;
	result = gw_send(client,
			 &(struct gw_wire_message){ .op = GW_WIRE_SUBMIT,
						    .submit = { task->object.handle,
								(uint32_t)(taken - client->jobs),
								ours.tag, now_ns() } });
	if (result)
		spend(taken);
	else
		*job = taken;
	return result;
}

int gw_note_ended(gw_client *client, const struct gw_wire_message *message)
{
	const struct gw_wire_ended *ended = &message->ended;
	if (ended->slot >= client->jobs_touched)
		return -EBADMSG;
	gw_job *job = &client->jobs[ended->slot];
	job->ended = true;
	job->outcome = (struct gw_outcome){ .result = (enum gw_result)ended->result,
					    .job_id = ended->id,
					    .tag = ended->tag,
					    .deadline_ns = ended->deadline_ns,
					    .submitted_ns = ended->submitted_ns,
					    .received_ns = ended->received_ns,
					    .launched_ns = ended->launched_ns,
					    .started_ns = ended->started_ns,
					    .finished_ns = ended->finished_ns,
					    .blocks_drained = ended->drained,
					    .blocks_flushed = ended->flushed,
					    .blocks_switched = ended->switched };
	snprintf(job->outcome.reason, sizeof(job->outcome.reason), "%s",
		 (const char *)message->tail);
	return 0;
}

int gw_await_jobs(gw_client *client)
{
	int result = 0;
	for (uint32_t i = 0; i < client->jobs_touched; i++)
		while (!result && !client->jobs[i].ended)
			result = gw_receive(client);
	return result;
}

static int await_message(const gw_client *client, int64_t until_ns)
{
	struct pollfd socket = { .fd = client->socket, .events = POLLIN };
	int ready;
	do {
		int64_t left = until_ns - now_ns();
		left = GW_MAX(left, 0);
		ready = ppoll(&socket, 1,
			      &(struct timespec){ left / GW_SECONDS(1), left % GW_SECONDS(1) },
			      NULL);
	} while (ready < 0 && errno == EINTR);
	if (ready < 0)
		return gw_fail_errno(gw_thread_error(), "cannot wait for the daemon");
	return ready ? 0 : gw_fail(gw_thread_error(), -ETIMEDOUT, "the job has not ended yet");
}

int gw_wait(gw_job *job, int64_t timeout_ns, struct gw_outcome *outcome)
{
	if (outcome && outcome->size < GW_SIZE_THROUGH(struct gw_outcome, reason))
		return gw_fail(gw_thread_error(), -EINVAL, "set the outcome's size to its sizeof");
	int64_t until_ns = now_ns() + GW_MIN(timeout_ns, GW_NEVER);
	while (!job->ended) {
		int result = timeout_ns < 0 ? 0 : await_message(job->client, until_ns);
		if (result || (result = gw_receive(job->client)))
			return result;
	}
	if (outcome) {
		job->outcome.size = outcome->size;
		memcpy(outcome, &job->outcome, GW_MIN(outcome->size, sizeof(*outcome)));
	}
	spend(job);
	return 0;
}

const char *gw_result_name(enum gw_result result)
{
	static const char *const names[] = { "done", "late", "failed", "cancelled" };
	return (size_t)result < GW_COUNT(names) ? names[result] : "unknown";
}
