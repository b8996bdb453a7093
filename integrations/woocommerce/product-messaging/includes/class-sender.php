<?php

namespace ProductMessaging;

use Throwable;

/**
 * One run: the queue's rows, a heartbeat, and then what the server has asked for.
 */
final class Sender {
	private const SECONDS = 20;

	private Client $client;
	private int $deadline;
	private ?object $building = null;

	public function __construct( Connection $connection ) {
		$this->client   = new Client( $connection );
		$this->deadline = time() + self::SECONDS;
		// A fatal error cannot be caught, and the same order would end every run.
		register_shutdown_function( fn() => $this->building && Queue::postpone( $this->building ) );
	}

	public function run(): void {
		$was_unreachable = Status::contact()['failed'] ?? false;
		// After an outage the heartbeat comes first, as its answer ends the pause.
		if ( $was_unreachable && null === $this->heartbeat() ) {
			return;
		}
		$this->send_rows();
		$requests = $this->heartbeat();
		try {
			( new Batches( $this->client ) )->send( $requests ?? array(), $this->deadline );
		} catch ( Throwable $error ) {
			Status::note_error( $error );
		}
	}

	/**
	 * @return array|null What the server asks for, or null if it did not answer.
	 */
	public function heartbeat(): ?array {
		try {
			$queue  = Queue::summary();
			$answer = $this->client->post_heartbeat(
				$queue + array(
					'version'   => VERSION,
					'platform'  => 'WooCommerce ' . WC_VERSION,
					'shop_url'  => home_url(),
					'admin_url' => rtrim( admin_url(), '/' ),
					'error'     => $queue['backlog'] ? Status::last_error()['message'] ?? null : null,
				)
			);
		} catch ( Throwable $error ) {
			Status::note_error( $error );
			Status::note_no_contact();
			return null;
		}
		if ( Status::contact()['failed'] ?? false ) {
			Status::end_pause();
		}
		Status::note_contact( $answer['source'] );
		return $answer['requests'] ?? array();
	}

	private function send_rows(): void {
		try {
			while ( ! Status::is_paused() && time() < $this->deadline && $entries = Queue::due() ) {
				// An order that this process read before its row was written would be sent as it was then.
				Plugin::forget_loaded_objects();
				$this->post( array_filter( $entries, array( $this, 'build' ) ) );
				Status::end_pause();
			}
		} catch ( Throwable $error ) {
			Status::note_error( $error );
			Status::pause();
		}
	}

	/**
	 * Gives the entry its data, and says whether there is anything to send.
	 */
	private function build( object $entry ): bool {
		$this->building = $entry;
		try {
			$entry->data = Queue::ERASURE === $entry->topic ? array( 'email' => $entry->subject ) : Order_Data::find( (int) $entry->subject );
			Client::json( (array) $entry->data );
		} catch ( Throwable $error ) {
			$this->postpone( $entry, $error );
			return false;
		} finally {
			$this->building = null;
		}
		if ( ! $entry->data ) {
			Queue::remove( $entry );
		}
		return (bool) $entry->data;
	}

	/**
	 * @param object[] $entries
	 */
	private function post( array $entries ): void {
		if ( ! $entries ) {
			return;
		}
		try {
			$this->client->post_rows( array_map( fn( $entry ) => wp_array_slice_assoc( (array) $entry, array( 'topic', 'data' ) ), array_values( $entries ) ) );
			Queue::remove( ...$entries );
		} catch ( Request_Failed $error ) {
			if ( ! $error->blames_the_content() ) {
				throw $error;
			}
			if ( 1 === count( $entries ) ) {
				$this->postpone( reset( $entries ), $error );
				return;
			}
			foreach ( $entries as $entry ) {
				$this->post( array( $entry ) );
			}
		}
	}

	private function postpone( object $entry, Throwable $error ): void {
		Queue::postpone( $entry );
		Status::note_error( $error, Queue::ORDER === $entry->topic ? "#$entry->subject" : $entry->topic );
	}
}
