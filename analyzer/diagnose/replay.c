/* Engines free gigabytes while they die, so the ledger is shown as it stood at the failure.
 * Without one it is the last allocation of a process that exited, or the last event of any other.
 * The processes are replayed together, in time order, because a sample of a card only makes sense
 * against what all of them held at that instant. */
#include "analyzer/diagnose/case.h"
#include "common/input_limits.h"

static struct moment own_moment(const struct member *member)
{
    const struct vt_header *header = &member->process.trace.header;
    bool exited = header->end != VT_END_NONE || member->fate.dismissed;
    return exited && member->fate.last_allocation.position ? member->fate.last_allocation
                                                           : member->fate.end;
}

static bool share_a_card(const struct member *a, const struct member *b)
{
    for (int i = 0; i < VT_MAX_DEVICES; i++)
        for (int j = 0; a->cards[i] >= 0 && j < VT_MAX_DEVICES; j++)
            if (a->cards[i] == b->cards[j])
                return true;
    return false;
}

static struct moment choose_stop(const struct case_file *file, const struct member *member)
{
    if (file->incident)
        return member == file->culprit
                   ? file->incident->moment
                   : (struct moment){UINT64_MAX, file->incident->moment.time_us};
    struct moment stop = own_moment(member);
    LIST_EACH (file->members, other)
        if (own_moment(*other).time_us > stop.time_us && share_a_card(member, *other))
            stop = (struct moment){UINT64_MAX, own_moment(*other).time_us};
    return stop;
}

static bool has_arrived(const struct member *member)
{
    const struct process *process = &member->process;
    if (process->cursor.finished)
        return true;
    return member->stop.position == UINT64_MAX ? process->time_us > member->stop.time_us
                                               : process->position >= member->stop.position;
}

void case_follow_samples(struct case_file *file, struct member *member,
                         const struct vt_event *event)
{
    if (event->kind == VT_OCCUPANT && member->occupants.count < VT_LIMIT_SAMPLE_OCCUPANTS) {
        *LIST_ADD_WITHIN(member->occupants, VT_LIMIT_SAMPLE_OCCUPANTS) = (struct report_neighbour){
            .pid = (uint32_t)event->occupant.pid,
            .bytes = (int64_t)(event->occupant.bytes & SIZE_MASK),
            .name = *event->text ? member->process.text : NULL,
        };
    } else if (event->kind == VT_SAMPLE) {
        case_take_sample(file, member, &event->sample);
        member->occupants.count = 0;
    }
}

uint64_t case_room_to_skim(const struct member *member, const struct vt_event *event)
{
    bool is_tensor = event->kind == VT_TENSOR || event->kind == VT_TENSOR_FREE;
    return is_tensor ? steps_between(member->process.position, member->stop.position) : 0;
}

static void follow(struct case_file *file, struct member *member, const struct vt_event *event)
{
    if (member == file->culprit)
        case_watch_growth(file);
    case_follow_samples(file, member, event);
    uint64_t most = case_room_to_skim(member, event);
    uint64_t to_look = steps_between(member->process.ledger.events, file->next_look);
    if (member == file->culprit && to_look < most)
        most = to_look;
    if (file->timeline)
        case_watch_timeline(file, member, most);
    else
        process_skim(&member->process, most, (struct dull){VT_MAX_DEVICES});
}

void case_rewind(struct case_file *file)
{
    LIST_EACH (file->members, member)
        process_rewind(&(*member)->process);
}

void case_play(struct case_file *file, case_observer *observe)
{
    for (;;) {
        struct member *first = NULL;
        uint64_t second_us = UINT64_MAX;
        LIST_EACH (file->members, member) {
            if (has_arrived(*member))
                continue;
            uint64_t time_us = (*member)->process.time_us;
            if (!first || time_us < first->process.time_us) {
                second_us = first ? first->process.time_us : second_us;
                first = *member;
            } else if (time_us < second_us) {
                second_us = time_us;
            }
        }
        if (!first)
            break;
        struct vt_event event;
        while (!has_arrived(first) && first->process.time_us <= second_us &&
               process_next(&first->process, &event))
            observe(file, first, &event);
    }
}

void case_dismiss_exited(struct case_file *file)
{
    LIST_EACH (file->members, member) {
        const struct trace *trace = &(*member)->process.trace;
        (*member)->gone |= (*member)->stop.position == UINT64_MAX && !trace_was_killed(trace) &&
                           trace_end_us(trace) < (*member)->stop.time_us;
    }
}

void case_replay(struct case_file *file, enum depth depth, uint64_t start_us)
{
    LIST_EACH (file->members, member)
        (*member)->stop = choose_stop(file, *member);
    if (depth > DEPTH_VERDICT)
        case_scout_timeline(file, depth, start_us);
    case_rewind(file);
    case_play(file, follow);
    case_dismiss_exited(file);
}
