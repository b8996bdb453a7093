<?php

namespace ProductMessaging;

use RuntimeException;

/**
 * The table of what is still to be sent. A row names an order, which is read only when it is sent.
 *
 * An order may have several rows. A unique key would take locks, on which a checkout could wait or deadlock.
 */
final class Queue {
	public const ORDER   = 'order.updated';
	public const ERASURE = 'erasure';

	private const BATCH = 50;

	public static function create_table(): void {
		global $wpdb;

		require_once ABSPATH . 'wp-admin/includes/upgrade.php';
		dbDelta(
			"CREATE TABLE {$wpdb->prefix}product_messaging_queue (
				id bigint(20) unsigned NOT NULL AUTO_INCREMENT,
				topic varchar(20) NOT NULL,
				subject varchar(255) NOT NULL,
				queued_at bigint(20) unsigned NOT NULL,
				failures int(10) unsigned NOT NULL DEFAULT 0,
				retry_at bigint(20) unsigned NOT NULL DEFAULT 0,
				PRIMARY KEY  (id)
			) {$wpdb->get_charset_collate()}"
		);
	}

	/**
	 * @param string $subject An order's id, or the address to erase.
	 */
	public static function add( string $topic, string $subject ): void {
		self::query( 'INSERT INTO %i (topic, subject, queued_at) VALUES (%s, %s, %d)', $topic, $subject, time() );
	}

	/**
	 * The oldest rows that are due. Equal rows come as one entry, with all their ids.
	 *
	 * @return object[]
	 */
	public static function due(): array {
		$entries = array();
		foreach ( self::query( 'SELECT * FROM %i WHERE retry_at <= %d ORDER BY id LIMIT %d', time(), self::BATCH ) as $row ) {
			$key                    = "$row->topic $row->subject";
			$entries[ $key ]      ??= $row;
			$entries[ $key ]->ids[] = (int) $row->id;
		}
		return array_values( $entries );
	}

	/**
	 * By id, so that a change that came during the request keeps its row.
	 */
	public static function remove( object ...$entries ): void {
		self::query( 'DELETE FROM %i WHERE ' . self::by_id( ...$entries ) );
	}

	/**
	 * Lets the rows behind it pass: for a minute, then twice as long each time, up to an hour.
	 */
	public static function postpone( object $entry ): void {
		$wait = min( MINUTE_IN_SECONDS * 2 ** $entry->failures, HOUR_IN_SECONDS );
		self::query( 'UPDATE %i SET failures = failures + 1, retry_at = %d WHERE ' . self::by_id( $entry ), time() + $wait );
	}

	public static function make_all_due(): void {
		self::query( 'UPDATE %i SET retry_at = 0 WHERE retry_at > 0' );
	}

	/**
	 * @return array{backlog: int, failing: int, oldest_age: int} Equal rows count once.
	 */
	public static function summary(): array {
		list( $sums ) = self::query(
			'SELECT COUNT(*) AS backlog, SUM(failures > 0) AS failing, MIN(queued_at) AS oldest
			FROM (SELECT MAX(failures) AS failures, MIN(queued_at) AS queued_at FROM %i GROUP BY topic, subject) AS entries'
		);
		return array(
			'backlog'    => (int) $sums->backlog,
			'failing'    => (int) $sums->failing,
			'oldest_age' => $sums->oldest ? max( 0, time() - $sums->oldest ) : 0,
		);
	}

	private static function by_id( object ...$entries ): string {
		return 'id IN (' . implode( ',', array_merge( ...array_column( $entries, 'ids' ) ) ) . ')';
	}

	/**
	 * Throws an error. WordPress would print it into the checkout's reply, and log the query with its address.
	 */
	private static function query( string $sql, ...$values ): array {
		global $wpdb;

		$before = $wpdb->suppress_errors();
		$rows   = $wpdb->get_results( $wpdb->prepare( $sql, "{$wpdb->prefix}product_messaging_queue", ...$values ) );
		$wpdb->suppress_errors( $before );
		if ( $wpdb->last_error ) {
			throw new RuntimeException( $wpdb->last_error );
		}
		return (array) $rows;
	}
}
